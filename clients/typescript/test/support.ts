import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";

/** Only a failing test waits this long. */
export const PATIENCE_MS = 60_000;
export const patient = { deadlineMs: PATIENCE_MS, tryTimeoutMs: PATIENCE_MS };

export interface Seen {
  request: IncomingMessage;
  body: string;
  at: number;
}

/** A server on loopback for one test. `answer` gets each request's number, from 0. */
export async function serve(
  context: TestContext,
  answer: (response: ServerResponse, turn: number, seen: Seen) => unknown,
) {
  const seen: Seen[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const arrival = { request, body, at: performance.now() };
      return answer(response, seen.push(arrival) - 1, arrival);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, seen };
}

export function json(response: ServerResponse, status: number, body: unknown, headers: Record<string, string> = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

/** The `counterfoil dev` that `scripts/test typescript` starts. */
export function service() {
  const { TEST_URL: url, TEST_API_KEY: apiKey } = process.env;
  assert(url && apiKey, "set TEST_URL and TEST_API_KEY to those of a `counterfoil dev`");
  return { url, apiKey, ...patient };
}

export function newAddress(): string {
  return `${crypto.randomUUID()}@example.com`;
}

export async function all<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}
