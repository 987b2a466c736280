import assert from "node:assert/strict";
import { test } from "node:test";

import { Counterfoil, type EmailRequest } from "../src/index.js";
import { newDatabase, password, site } from "./site.js";
import { all, newAddress, service } from "./support.js";

test("whoever only registered an address cannot wipe its emails", async () => {
  const client = new Counterfoil(service());
  for (const verified of [false, true]) {
    const { emailsOf, signUp } = site({ confirmDeletion: false });
    const email = await signUp({ verified });
    await emailsOf("/sign-in/magic-link", { email });
    await emailsOf("/delete-user", { password });
    assert.equal((await client.search({ query: email })).addresses.length, verified ? 0 : 1);
  }
});

test("nor can whoever has an administrator delete such an account", async () => {
  const { auth, emailsOf, signUp, mail } = site();
  const email = await signUp({ verified: false });
  await emailsOf("/sign-in/magic-link", { email });
  const { internalAdapter } = await auth.$context;
  const found = await internalAdapter.findUserByEmail(email);
  assert.ok(found);
  await internalAdapter.deleteUser(found.user.id);
  await mail.idle();
  assert.equal((await new Counterfoil(service()).search({ query: email })).addresses.length, 1);
});

test("erasure covers former addresses and earlier invitations, in the site's own brand alone", async () => {
  const client = new Counterfoil(service());
  for (const [own, other] of [
    [undefined, "globex"],
    ["globex", undefined],
  ]) {
    const database = newDatabase();
    const customize = own ? (request: EmailRequest) => ({ ...request, brand: own }) : undefined;
    const { post, signUp, change, mail } = site({ customize }, { database });
    const [former, email] = [await signUp(), newAddress()];
    await post("/sign-in/magic-link", { email: former });
    await post("/organization/create", { name: "Team", slug: "team" });
    await post("/organization/invite-member", { email, role: "member" });
    await mail.idle();
    const { id } = await change(former, { email });
    await client.askForEmail({ flow: "password_changed", external: true, email, external_user_id: id, brand: other });
    const brands = async () => {
      const timelines = [{ external_user_id: id }, { email }].map((whose) => all(client.addressTimeline(whose)));
      return (await Promise.all(timelines)).map((receipts) => receipts.map(({ brand }) => brand ?? undefined));
    };
    assert.deepEqual(await brands(), [
      [other, own],
      [other, own],
    ]);

    const restarted = site({ customize }, { database });
    await (await restarted.auth.$context).internalAdapter.deleteUser(id);
    await restarted.mail.idle();
    assert.deepEqual([await brands(), restarted.errors], [[[other], [other]], []]);
  }
});
