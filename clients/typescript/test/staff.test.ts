import assert from "node:assert/strict";
import { test } from "node:test";

import { Counterfoil } from "../src/index.js";
import { all, newAddress, service } from "./support.js";

test("an agent is given a key, and is audited", async () => {
  const [admin, name] = [new Counterfoil({ ...service(), apiKey: process.env.TEST_ADMIN_KEY }), newAddress()];
  const key = await admin.createKey({ name, role: "support" });
  assert((await all(admin.keys({ limit: 1 }))).some(({ id }) => id === key.id));
  const { receipt_id } = await admin.askForEmail({ flow: "email_verification", user_id: key.id, email: name });

  const agent = new Counterfoil({ ...service(), apiKey: key.secret });
  assert.match((await agent.previewEmail(receipt_id)).html, /example\.invalid/);
  assert.equal((await agent.resendEmail(receipt_id, { reason: "Ticket 7" })).asked_by, name);
  const block = await admin.addSuppression({ email: name });
  await agent.liftSuppression(block.id, { reason: "Ticket 8", actor: "Sam" });
  await admin.revokeKey(key.id);

  const entries = await all(admin.auditEntries({ key: name, limit: 1 }));
  const told = entries.map(({ action, actor, reason }) => [action, actor, reason]);
  assert.deepEqual(told, [
    ["lift_suppression", "Sam", "Ticket 8"],
    ["resend", null, "Ticket 7"],
    ["preview", null, null],
  ]);
  await assert.rejects(agent.whoAmI(), { code: "unauthorized" });
});

test("a brand is stored, listed and deleted", async () => {
  const [client, name] = [new Counterfoil(service()), crypto.randomUUID()];
  await client.putBrand(name, { product_name: "Hooli", languages: ["de"] });
  assert.equal((await client.getBrand(name)).product_name, "Hooli");
  assert((await all(client.brands({ limit: 1 }))).some((brand) => brand.name === name));
  await client.deleteBrand(name);
  await assert.rejects(client.getBrand(name), { code: "not_found" });
  await assert.rejects(client.deleteBrand("../users/1"), { name: "UsageError" });
});
