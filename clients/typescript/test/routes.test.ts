import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { Counterfoil } from "../src/index.js";

const ID = "019b5a0e-7c1d-7b52-9f0e-3a6f1c2d4e5f";
const PROVIDERS = ["postmark", "sendgrid", "mailgun", "resend"];

test("every operation of the API document has a method, and every method an operation", async () => {
  const document = readFileSync(
    process.env.TEST_DOCUMENT ?? new URL("../../../docs/openapi.json", import.meta.url),
    "utf8",
  );
  const { paths } = JSON.parse(document) as { paths: Record<string, object> };
  const documented = Object.entries(paths).flatMap(([template, methods]) => {
    const filled = template.includes("{provider}")
      ? PROVIDERS.map((name) => template.replace("{provider}", name))
      : [template];
    return filled.flatMap((path) =>
      Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace(/\{.*?\}/g, ID)}`),
    );
  });

  const called = new Set<string>();
  const client = new Counterfoil({
    url: "http://127.0.0.1",
    fetch: (url, init) => {
      const request = new Request(url, init);
      called.add(`${request.method} ${new URL(request.url).pathname}`);
      return Promise.resolve(Response.json({}));
    },
  });
  const methods = client as unknown as Record<string, (first: string) => unknown>;
  for (const name of Object.getOwnPropertyNames(Counterfoil.prototype).filter((name) => name !== "constructor")) {
    for (const first of name === "forwardWebhook" ? PROVIDERS : [ID]) await methods[name]?.(first);
  }
  assert.deepEqual([...called].sort(), documented.sort());
});
