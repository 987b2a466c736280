import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";

import { Webhook } from "standardwebhooks";

import { SignatureError, UsageError, verifyWebhook } from "../src/index.js";

const newSecret = () => `whsec_${randomBytes(32).toString("base64")}`;
const [secret, other] = [newSecret(), newSecret()];
const now = new Date("2026-01-02T03:04:05Z");
const event = { id: "event", type: "a_later_type", user_id: "é" };
const body = JSON.stringify(event);
const headers = {
  "Webhook-Id": "event",
  "webhook-timestamp": String(now.getTime() / 1000),
  "webhook-signature": [other, secret].map((key) => new Webhook(key).sign("event", now, body)).join(" "),
};

test("what the scheme's own library signs is accepted", async () => {
  assert.deepEqual(await verifyWebhook({ body, headers, secret, now }), event);
  const asFromFetch = { body: await new Response(body).arrayBuffer(), headers: new Headers(headers) };
  assert.deepEqual(await verifyWebhook({ ...asFromFetch, secret: [newSecret(), other], now }), event);
});

test("anything else is refused", async () => {
  for (const change of [
    { body: `${body} ` },
    { secret: newSecret() },
    { secret: [] },
    { now: new Date(now.getTime() + 301_000) },
    { now: new Date(now.getTime() - 301_000) },
    { headers: {} },
    { headers: { ...headers, "Webhook-Id": "another" } },
    { headers: { ...headers, "webhook-timestamp": "soon" } },
    { headers: { ...headers, "webhook-signature": "v1, v1,!! v2,AAAA" } },
  ]) {
    await assert.rejects(
      verifyWebhook({ body, headers, secret, now, ...change }),
      SignatureError,
      JSON.stringify(change),
    );
  }
  await assert.rejects(verifyWebhook({ body, headers, secret: "", now }), UsageError);
  await assert.rejects(verifyWebhook({ body: event as unknown as string, headers, secret, now }), UsageError);
});
