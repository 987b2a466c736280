import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { fileURLToPath } from "node:url";

import { EdgeVM } from "@edge-runtime/vm";
import { build } from "esbuild";
import { Webhook } from "standardwebhooks";

import { Counterfoil, CounterfoilError, InvalidTokenError } from "../src/index.js";
import { Inbox } from "../src/testing.js";
import { all, newAddress, PATIENCE_MS, serve, service } from "./support.js";

const client = new Counterfoil(service());
const inbox = new Inbox(service());
const newUser = () => ({ user_id: crypto.randomUUID(), email: newAddress() });

async function tokenOf(receiptId: string): Promise<string> {
  const { link } = await inbox.waitForEmail({ receiptId, timeoutMs: PATIENCE_MS });
  return new URL(link ?? "").searchParams.get("token") ?? "";
}

/** A client whose every call is carried out three times, since two of the answers are lost. */
async function behindLossyRelay(context: TestContext) {
  const relay = await serve(context, async (response, turn, { request, body }) => {
    const names = ["authorization", "content-type", "idempotency-key"].filter((name) => name in request.headers);
    const headers = names.map((name): [string, string] => [name, String(request.headers[name])]);
    const answer = await fetch(service().url + String(request.url), {
      method: request.method,
      headers,
      body: body || null,
    });
    const text = await answer.text();
    if (turn % 3 < 2) response.destroy();
    else response.writeHead(answer.status).end(text);
  });
  return { lossy: new Counterfoil({ ...service(), url: relay.url }), seen: relay.seen };
}

test("lost answers cause one email and one grant", async (context) => {
  const { lossy, seen } = await behindLossyRelay(context);
  const user = newUser();
  const receipt = await lossy.askForEmail({ flow: "email_verification", ...user });
  const redeem = { flow: "email_verification", token: await tokenOf(receipt.receipt_id) };
  const grant = await lossy.redeemToken(redeem);

  assert.equal(seen.length, 6);
  assert.deepEqual([receipt.decision, grant.user_id, grant.newly_verified], ["queued", user.user_id, true]);
  assert.equal((await all(client.timeline(user.user_id))).length, 1);
  assert.equal((await inbox.list({ to: user.email })).length, 1);
  assert.equal((await all(client.events({ user_id: user.user_id, type: "verification_consumed" }))).length, 1);
  await assert.rejects(
    client.redeemToken(redeem),
    (error) => error instanceof InvalidTokenError && error.reason === "used",
  );
});

test("a suppression that was lifted by a try whose answer was lost is not reported missing", async (context) => {
  const { lossy } = await behindLossyRelay(context);
  const email = newAddress();
  const { id } = await client.addSuppression({ email });
  assert.equal((await client.lookUpSuppressions({ email })).suppressions.length, 1);
  await lossy.liftSuppression(id);
  assert.deepEqual((await client.lookUpSuppressions({ email })).suppressions, []);
});

test("lists are read to their end", async () => {
  const [user, email] = [newUser(), newAddress()];
  const [ofUser, ofAddress, suppressed] = [[], [], []] as [string[], string[], string[]];
  for (const scope of ["a", "b", "c"]) {
    ofUser.unshift((await client.askForEmail({ flow: "email_verification", ...user })).receipt_id);
    ofAddress.unshift((await client.askForEmail({ flow: "invitation", email, scope, method: "code" })).receipt_id);
    suppressed.push((await client.addSuppression({ email: newAddress() })).id);
  }
  const limit = 2;
  const ids = (receipts: { receipt_id?: string | null }[]) => receipts.map((receipt) => receipt.receipt_id);
  const inPages = (pages: { receipts: { receipt_id: string }[] }[]) => ids(pages.flatMap((page) => page.receipts));
  assert.deepEqual(ids(await all(client.timeline(user.user_id, { limit }))), ofUser);
  assert.deepEqual(inPages(await all(client.userExportPages(user.user_id, { limit }))), ofUser);
  assert.deepEqual(ids(await all(client.addressTimeline({ email }, { limit }))), ofAddress);
  assert.deepEqual(inPages(await all(client.addressExportPages({ email }, { limit }))), ofAddress);
  const events = await all(client.events({ user_id: user.user_id, type: "verification_requested", limit }));
  assert.deepEqual(ids(events).reverse(), ofUser);
  const listed = (await all(client.suppressions({ limit }))).map(({ id }) => id);
  assert(suppressed.every((id) => listed.includes(id)));
});

test("the service takes what the other methods send", async () => {
  const [userId, email] = [`auth0|é ${crypto.randomUUID()}`, newAddress()];
  assert.equal((await client.putUser(userId, { email })).user_id, userId);
  assert.equal((await client.lookUpUser({ email })).user_id, userId);
  assert.deepEqual((await client.search({ query: email })).user_ids, [userId]);
  assert.equal((await client.importUsers({ users: [newUser()] })).results[0]?.result, "created");

  const { receipt_id } = await client.askForEmail({ flow: "email_verification", email });
  const token = await tokenOf(receipt_id);
  assert.equal((await client.inspectToken({ flow: "email_verification", token })).receipt_id, receipt_id);
  assert.equal((await client.reportDelivery({ receipt_id, type: "delivered" })).applied, 1);
  assert.equal((await client.forwardWebhook("sendgrid", [{ event: "open" }])).ignored, 1);
  assert.equal(
    (await client.forwardReportEmail(new TextEncoder().encode("Subject: Away\r\n\r\nBack soon"))).ignored,
    1,
  );
  assert.equal((await client.revokeReceipt(receipt_id)).revoked, 1);
  assert.equal((await client.getReceipt(receipt_id)).token?.state, "revoked");
  assert.equal((await client.revokeTokens(userId)).revoked, 0);

  const keyless = new Counterfoil({ ...service(), apiKey: undefined });
  await assert.rejects(keyless.consumeVerification({ token }), InvalidTokenError);
  await Promise.all([keyless.resendVerification({ email: newAddress() }), keyless.health(), keyless.liveness()]);
  assert.notEqual((await client.getStats({ hours: 1 })).hours.length, 0);
  assert.notEqual((await client.doctor()).checks.length, 0);
  await client.eraseUser(userId);
  await assert.rejects(client.getUser(userId), { code: "not_found" });
});

test("the inbox says when nothing came", async () => {
  await assert.rejects(inbox.waitForEmail({ to: newAddress(), timeoutMs: 50 }), CounterfoilError);
});

test("it runs in an edge runtime, which has none of Node's modules", async () => {
  const entryPoints = [fileURLToPath(new URL("../src/index.ts", import.meta.url))];
  const bundle = await build({
    entryPoints,
    bundle: true,
    write: false,
    platform: "neutral",
    format: "iife",
    globalName: "library",
  });
  const [secret, now] = [`whsec_${btoa("x".repeat(32))}`, new Date()];
  const headers = {
    "webhook-id": "1",
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": new Webhook(secret).sign("1", now, '{"id":"1"}'),
  };
  const runtime = new EdgeVM({ initialCode: bundle.outputFiles[0]?.text });
  const ask = JSON.stringify({ flow: "email_verification", ...newUser() });
  const receipt = await runtime.evaluate<Promise<{ decision: string }>>(
    `new library.Counterfoil(${JSON.stringify(service())}).askForEmail(${ask})`,
  );
  const event = await runtime.evaluate<Promise<{ id: string }>>(
    `library.verifyWebhook(${JSON.stringify({ body: '{"id":"1"}', headers, secret })})`,
  );
  assert.deepEqual([receipt.decision, event.id], ["queued", "1"]);
});
