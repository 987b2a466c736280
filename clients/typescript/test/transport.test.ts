import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";

import {
  ApiError,
  ConnectionError,
  Counterfoil,
  InvalidTokenError,
  RateLimitedError,
  UnavailableError,
  UsageError,
} from "../src/index.js";
import { json, patient, serve } from "./support.js";

const apiKey = "key-that-must-stay-secret";
const redeem = { flow: "magic_link", token: "token-that-must-stay-secret" };
const problem = (code: string, more = {}) => ({ code, detail: "why", correlation_id: "reference", ...more });

test("a call keeps one key and one body through its retries, and the next call has another key", async (context) => {
  const { url, seen } = await serve(context, (response, turn) => {
    if (turn === 0) response.destroy();
    else if (turn === 1) response.writeHead(502).end("<h1>Bad Gateway</h1>");
    else if (turn === 2) response.writeHead(200, { "content-length": 99 }).write("{", () => response.destroy());
    else json(response, 200, {});
  });
  const client = new Counterfoil({ url, apiKey, ...patient });
  await client.redeemToken(redeem);
  await client.redeemToken(redeem);
  await client.redeemToken(redeem, { idempotencyKey: "mine" });
  const keys = seen.map(({ request }) => request.headers["idempotency-key"]);
  assert.deepEqual(
    keys.map((key) => keys.indexOf(key)),
    [0, 0, 0, 0, 4, 5],
  );
  assert.equal(keys[5], "mine");
  assert.deepEqual(new Set(seen.map(({ body }) => body)), new Set([JSON.stringify(redeem)]));
});

test("a retry waits for Retry-After", async (context) => {
  const { url, seen } = await serve(context, (response, turn) =>
    turn === 0 ? json(response, 429, problem("rate_limited"), { "retry-after": "1" }) : json(response, 200, {}),
  );
  await new Counterfoil({ url, ...patient }).health();
  assert((seen[1]?.at ?? 0) - (seen[0]?.at ?? 0) >= 1000);
});

test("a Retry-After beyond the deadline ends the call at once", async (context) => {
  for (const header of ["3600", new Date(Date.now() + 3_600_000).toUTCString()]) {
    const { url, seen } = await serve(context, (response) =>
      json(response, 429, problem("rate_limited"), { "retry-after": header }),
    );
    await assert.rejects(
      new Counterfoil({ url, ...patient }).health(),
      (error) => error instanceof RateLimitedError && (error.retryAfterSeconds ?? 0) > 3400,
    );
    assert.equal(seen.length, 1);
  }
});

test("a silent server meets the deadline, and a try that hangs is repeated", async (context) => {
  const silent = await serve(context, () => undefined);
  await assert.rejects(new Counterfoil({ url: silent.url, ...patient }).health({ deadlineMs: 100 }), ConnectionError);
  const slow = await serve(context, (response, turn) => turn > 0 && json(response, 200, { status: "ok" }));
  const client = new Counterfoil({ url: slow.url, ...patient, tryTimeoutMs: 1000, maxRetries: 20 });
  assert.equal((await client.health()).status, "ok");
});

test("a signal ends a call with its own reason", async (context) => {
  const controller = new AbortController();
  const reason = new Error("the person left");
  const { url, seen } = await serve(context, () => controller.abort(reason));
  await assert.rejects(new Counterfoil({ url, ...patient }).health({ signal: controller.signal }), reason);
  assert.equal(seen.length, 1);
});

test("errors are typed, hold no credential, and are repeated only if they may pass", async (context) => {
  const cases = [
    [400, problem("invalid_token", { reason: "used" }), InvalidTokenError, 1],
    [409, problem("a_later_code"), ApiError, 1],
    [307, "", ApiError, 1],
    [408, problem("request_timeout"), ApiError, 2],
    [503, problem("unavailable"), UnavailableError, 2],
    [200, redeem.token, ConnectionError, 2],
  ] as const;
  for (const [status, body, type, tries] of cases) {
    const { url, seen } = await serve(context, (response) => json(response, status, body, { location: "/elsewhere" }));
    const client = new Counterfoil({ url, apiKey, ...patient, maxRetries: 1 });
    const error: unknown = await client.redeemToken(redeem).catch((thrown: unknown) => thrown);
    assert(error instanceof type && error.name === type.name, inspect(error));
    assert.equal(seen.length, tries);
    assert.doesNotMatch(inspect([error, client], { depth: null, showHidden: true }), /must-stay-secret/);
    if (error instanceof InvalidTokenError)
      assert.deepEqual([error.reason, error.correlationId], ["used", "reference"]);
  }
  for (const options of [
    { url: "https://user:must-stay-secret@example.com" },
    { url: "https://example.com", apiKey: `${apiKey}\nx` },
  ]) {
    assert.throws(
      () => new Counterfoil(options),
      (error) => error instanceof UsageError && !inspect(error).includes("must-stay-secret"),
    );
  }
});

test("fields and values of a later server pass through", async (context) => {
  const receipt = { decision: "suppressed_by_a_later_rule", later: { field: 1 } };
  const { url } = await serve(context, (response) => json(response, 201, receipt));
  assert.deepEqual(await new Counterfoil({ url, ...patient }).askForEmail({ flow: "a_later_flow" }), receipt);
});

test("an id that would change the path is refused before anything is sent", async (context) => {
  const { url, seen } = await serve(context, (response) => json(response, 200, {}));
  const client = new Counterfoil({ url: `${url}/auth/`, ...patient });
  const ids = [
    "",
    ".",
    "..",
    "a/revoke",
    "a\\b",
    "a?b",
    "a#b",
    "%2e%2e",
    "a\nb",
    "batch",
    "lookup",
    "\ud800",
    2 ** 53,
    1.5,
    undefined,
  ];
  for (const id of ids) await assert.rejects(client.eraseUser(id as string), UsageError, inspect(id));
  await assert.rejects(client.getReceipt("../users/1"), UsageError);
  await assert.rejects(client.liftSuppression("../users/1"), UsageError);
  await assert.rejects(client.forwardWebhook("../users" as "resend", {}), UsageError);
  await client.getUser("auth0|é 1");
  assert.deepEqual(
    seen.map(({ request }) => request.url),
    ["/auth/v1/users/auth0%7C%C3%A9%201"],
  );
});

test("every route of a user repeats the id in a header", async (context) => {
  const { url, seen } = await serve(context, (response) => json(response, 200, {}));
  const client = new Counterfoil({ url, ...patient });
  for (const method of ["putUser", "getUser", "revokeTokens", "eraseUser", "getTimeline", "exportUser"] as const) {
    await client[method]("auth0|é 1", {});
  }
  assert.deepEqual(
    seen.map(({ request }) => request.headers["x-user-id"]),
    Array(6).fill("auth0%7C%C3%A9%201"),
  );
});
