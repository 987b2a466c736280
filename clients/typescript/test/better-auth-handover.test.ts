import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Backlog } from "../src/better-auth/backlog.js";
import { ConnectionError, RateLimitedError, UnavailableError } from "../src/index.js";
import { Inbox } from "../src/testing.js";
import { password, site } from "./site.js";
import { json, newAddress, PATIENCE_MS, serve, service } from "./support.js";

test("a host that freezes once it has answered loses no email", async (context) => {
  const host = fileURLToPath(new URL("frozen-host.js", import.meta.url));
  for (const flow of ["password_reset", "password_changed"]) {
    const email = newAddress();
    const child = spawn(process.execPath, [host, email, flow], { stdio: ["ignore", "ignore", "inherit"] });
    context.after(() => child.kill("SIGKILL"));
    const { subject } = await new Inbox(service()).waitForEmail({ to: email, timeoutMs: PATIENCE_MS });
    assert.match(subject, /password/i);
  }
});

test("known and unknown addresses are held alike, and a silent Counterfoil is not waited for", async (context) => {
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  const silent = await serve(context, (response) => released.then(() => json(response, 201, { decision: "queued" })));
  const holdMs = 200;
  const { post, signUp, mail, receipts, errors } = site({ url: silent.url, holdMs });
  const known = await signUp();
  const routes = {
    "/request-password-reset": {},
    "/sign-in/magic-link": {},
    "/email-otp/request-password-reset": {},
    "/email-otp/send-verification-otp": { type: "forget-password" },
  };
  for (const [path, more] of Object.entries(routes)) {
    for (const email of [known, newAddress()]) {
      const start = performance.now();
      assert.equal((await post(path, { email, ...more })).status, 200);
      // A timer may fire a little early.
      assert(performance.now() - start > holdMs * 0.9, path);
    }
  }
  assert.equal((await post("/change-password", { currentPassword: password, newPassword: password })).status, 200);
  assert.deepEqual([receipts, errors], [[], []]);
  release();
  await mail.idle();
  assert.equal(receipts.length, 6);
});

test("a handler for background tasks gets the work, and the emails of an address stay in order", async (context) => {
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  const slow = await serve(context, (response, turn) =>
    released.then(() => json(response, turn === 0 ? 503 : 201, { decision: "queued" })),
  );
  const background: Promise<unknown>[] = [];
  const { post, signUp, receipts } = site(
    { url: slow.url, holdMs: undefined },
    { advanced: { backgroundTasks: { handler: (task) => void background.push(task) } } },
  );
  const email = await signUp();

  const answers = [];
  for (const address of [email, email, newAddress()])
    answers.push(await (await post("/request-password-reset", { email: address })).text());
  assert.equal(new Set(answers).size, 1);
  assert.equal(receipts.length, 0);

  release();
  await Promise.all(background);
  assert.equal(receipts.length, 2);
  const bodies = slow.seen.map(({ body }) => body);
  assert.deepEqual(
    bodies.map((body) => bodies.indexOf(body)),
    [0, 0, 2],
  );
});

test("the application learns that Counterfoil is down, and the log has no address or link", async (context) => {
  const down = await serve(context, (response) => response.writeHead(503).end());
  const { post, mail, errors, logs } = site({ url: down.url, maxRetries: 1 });
  const email = newAddress();
  assert.equal((await post("/sign-in/magic-link", { email })).status, 200);
  await mail.idle();
  assert.deepEqual(errors, [[new UnavailableError(503), { task: "magic_link", email }]]);
  assert.match(logs.join("\n"), /did not take magic_link: 503/);
  assert.doesNotMatch(logs.join("\n"), /@|token=/);
});

test("an email outlasts an outage, with one key and one body", async (context) => {
  // A plain call gives up after six tries. Halved pauses keep the test short.
  context.mock.method(Math, "random", () => 0);
  const { url, seen } = await serve(context, (response, turn) =>
    turn < 6 ? response.destroy() : json(response, 201, { decision: "queued" }),
  );
  const { emailsOf } = site({ url, deadlineMs: undefined });
  assert.equal((await emailsOf("/sign-in/magic-link", { email: newAddress() })).length, 1);
  const tries = seen.map(({ request, body }) => JSON.stringify([request.headers["idempotency-key"], body]));
  assert.deepEqual([tries.length, new Set(tries).size], [7, 1]);
});

test("the tries go on for five minutes, or the email's lifetime if that is shorter", async (context) => {
  // Each answer moves the clock on by 70 seconds.
  let skippedMs = 0;
  const now = performance.now.bind(performance);
  context.mock.method(performance, "now", () => now() + skippedMs);
  const { url, seen } = await serve(context, (response) => ((skippedMs += 70_000), response.writeHead(503).end()));
  const { post, signUp, mail, errors } = site({ url, deadlineMs: undefined });
  const email = await signUp();
  for (const [path, tries] of [
    ["/request-password-reset", 5],
    ["/sign-in/magic-link", 2],
  ] as const) {
    seen.length = errors.length = 0;
    await post(path, { email });
    await mail.idle();
    assert.deepEqual([seen.length, errors.length], [tries, 1]);
  }
});

test("a stranger's spent limit is not waited out", async (context) => {
  const problem = { code: "rate_limited", detail: "too many" };
  const { url, seen } = await serve(context, (response) => json(response, 429, problem, { "retry-after": "1" }));
  const { post, mail, errors } = site({ url });
  await post("/sign-in/magic-link", { email: newAddress() }, { "x-forwarded-for": "203.0.113.7" });
  await mail.idle();
  assert.deepEqual([seen.length, errors.flat()[0] instanceof RateLimitedError], [1, true]);
});

test("a full backlog drops a flood's oldest emails, and keeps a notice that is older still", () => {
  const backlog = new Backlog();
  const join = (fromStranger: boolean) => backlog.join({ address: newAddress(), fromStranger, until: Infinity });
  const notice = join(false);
  const flood = Array.from({ length: 100 }, () => join(true));
  for (const place of flood) place.grow(2 ** 20);
  assert.equal(notice.signal.aborted, false);
  assert(flood[0]?.signal.reason instanceof ConnectionError);
  assert.deepEqual(
    flood.filter(({ signal }) => !signal.aborted),
    flood.slice(-47),
  );
});

test("only so many tasks try at once, and one that its host has cancelled gives up its turn", async () => {
  const backlog = new Backlog();
  backlog.join({ address: "ada", fromStranger: false, until: 0 });
  await backlog.join({ address: "ada", fromStranger: false, until: Infinity }).turn;

  let running = 1;
  const places = Array.from({ length: 100 }, () =>
    backlog.join({ address: newAddress(), fromStranger: true, until: Infinity }),
  );
  for (const { turn } of places) void turn.then(() => running++);
  await places[0]?.turn;
  assert.equal(running, 64);
  places[0]?.leave();
  await places[63]?.turn;
});
