import assert from "node:assert/strict";
import { test } from "node:test";

import type { PluginOptions } from "../src/better-auth/index.js";
import { Counterfoil, type Render } from "../src/index.js";
import { Inbox } from "../src/testing.js";
import { SITE, site } from "./site.js";
import { newAddress, PATIENCE_MS, service } from "./support.js";

const emailOf = (receiptId = "") => new Inbox(service()).waitForEmail({ receiptId, timeoutMs: PATIENCE_MS });

test("a function renders the email, and a retry of it is the same request", async () => {
  const client = new Counterfoil(service());
  const seen = new Set<string>();
  const content: Render = ({ link, code }) => {
    seen.add(link).add(code);
    return Promise.resolve({ subject: "Ours", html: `<a href="${link}">Go</a> or ${code}` });
  };
  const flow = "email_verification";
  const request = { flow, user_id: crypto.randomUUID(), email: newAddress(), method: "both" as const, content };
  const options = { idempotencyKey: crypto.randomUUID() };
  const [receipt, again] = [await client.askForEmail(request, options), await client.askForEmail(request, options)];
  assert.deepEqual([receipt.finished, again.receipt_id, seen.size], [true, receipt.receipt_id, 4]);

  const { html, link, code } = await emailOf(receipt.receipt_id);
  assert.equal(html.trim(), `<a href="${String(link)}">Go</a> or ${String(code)}`);
  await client.redeemToken({ flow, token: new URL(link ?? "").searchParams.get("token") });
});

async function resetWrittenBy(render: NonNullable<PluginOptions["render"]>) {
  const { signUp, emailsOf, receipts, logs } = site({ render });
  await emailsOf("/request-password-reset", { email: await signUp() });
  return { email: await emailOf(receipts[0]?.receipt_id), logs: logs.join() };
}

test("the plugin sends the application's own email, with a link that is safe from scanners", async () => {
  const { email } = await resetWrittenBy(({ user, link }) => ({ subject: "Ours", text: `${user?.name}: ${link}.` }));
  assert.deepEqual([email.subject, email.text.trim()], ["Ours", `Ada: ${String(email.link)}.`]);
  assert.ok(email.link?.startsWith(service().url) && !email.text.includes(SITE));
});

test("an email of the application's that fails gives way to the template", async () => {
  const fail = () => Promise.reject(new RangeError());
  for (const [render, cause] of [
    [fail, /RangeError/],
    [() => ({ subject: "Ours", text: "No link" }), /appears in no body/],
  ] as const) {
    const { email, logs } = await resetWrittenBy(render);
    assert.ok(email.link && email.subject !== "Ours");
    assert.match(logs, cause);
  }
});
