import assert from "node:assert/strict";
import { test } from "node:test";

import { passkey } from "@better-auth/passkey";
import { symmetricDecrypt } from "better-auth/crypto";
import { admin } from "better-auth/plugins";

import { Inbox } from "../src/testing.js";
import { register } from "./authenticator.js";
import { assertOne, password, SITE, site } from "./site.js";
import { newAddress, PATIENCE_MS, service } from "./support.js";

const inbox = new Inbox(service());
const changed = (occasion: string) => ({ flow: "sign_in_method_changed", variables: { occasion } });

test("a second factor's code signs in, and changes of password and method are noticed", async () => {
  const { emailsOf, post, signUp, mail, asked, receipts } = site();
  const email = await signUp();
  assert.equal(
    (await post("/change-password", { currentPassword: "a wrong password", newPassword: password })).status,
    400,
  );
  await mail.idle();
  assert.equal(asked.length, 0);
  assertOne(await emailsOf("/change-password", { currentPassword: password, newPassword: password }), {
    email,
    flow: "password_changed",
  });
  assertOne(await emailsOf("/two-factor/enable", { password, method: "otp" }), changed("two_factor_enabled"));
  await post("/sign-out", {});
  await post("/sign-in/email", { email, password });
  assertOne(await emailsOf("/two-factor/send-otp", {}), {
    flow: "step_up",
    ttl_seconds: 120,
    variables: { occasion: "sign_in" },
  });
  const { text } = await inbox.waitForEmail({ receiptId: receipts[0]?.receipt_id, timeoutMs: PATIENCE_MS });
  assert.match(text, /sign(ing)?.in/i);
  assert.equal((await post("/two-factor/verify-otp", { code: /^\s*(\d{6})\s*$/m.exec(text)?.[1] })).status, 200);
  assertOne(await emailsOf("/two-factor/disable", { password }), changed("two_factor_disabled"));
});

test("an authenticator is noticed when it has been turned on, not when its set-up begins, and so are new backup codes", async () => {
  const { auth, emailsOf, signUp } = site();
  await signUp();
  assert.deepEqual(await emailsOf("/two-factor/enable", { password }), []);
  const { adapter, secretConfig } = await auth.$context;
  const [stored] = await adapter.findMany<{ secret: string }>({ model: "twoFactor" });
  const secret = await symmetricDecrypt({ key: secretConfig, data: stored?.secret ?? "" });
  const { code } = await auth.api.generateTOTP({ body: { secret } });
  assertOne(await emailsOf("/two-factor/verify-totp", { code }), changed("two_factor_enabled"));
  assertOne(await emailsOf("/two-factor/generate-backup-codes", { password }), changed("backup_codes"));
});

test("a first password is noticed, and so is one that an administrator sets", async () => {
  const { auth, emailsDuring, emailsOf, signUp, change, cookie } = site({}, { plugins: [admin()] });
  const email = await signUp();
  const { id } = await change(email, {});
  await (await auth.$context).internalAdapter.deleteAccounts(id);
  const setPassword = () =>
    auth.api.setPassword({ body: { newPassword: password }, headers: { cookie: cookie() }, asResponse: true });
  assertOne(await emailsDuring(setPassword), { email, flow: "password_changed" });

  await change(await signUp(), { role: "admin" });
  const [notice, ...others] = await emailsOf(
    "/admin/set-user-password",
    { userId: id, newPassword: password },
    { "accept-language": "ja" },
  );
  assert.deepEqual([notice?.email, notice?.flow, notice?.locale, others], [email, "password_changed", undefined, []]);
  assert.deepEqual(await emailsOf("/admin/create-user", { email: newAddress(), name: "New", password }), []);
});

test("linking an account is noticed, by request or by signing in, but signing up with one is not", async () => {
  // The provider vouches for whichever address is given as the token.
  const google = {
    clientId: "id",
    clientSecret: "secret",
    verifyIdToken: () => Promise.resolve(true),
    getUserInfo: ({ idToken: email = "" }) =>
      Promise.resolve({ user: { email, name: "Ada", emailVerified: true }, data: { sub: email } as never }),
  };
  const { auth, emailsOf, signUp, cookie } = site({}, { socialProviders: { google } });
  const as = (token: string) => ({ provider: "google", idToken: { token } });
  assert.deepEqual(await emailsOf("/sign-in/social", as(newAddress())), []);

  const email = await signUp();
  assertOne(await emailsOf("/link-social", as(email)), { email, ...changed("account_linked") });
  const accounts = await auth.api.listUserAccounts({ headers: { cookie: cookie() } });
  const accountId = accounts.find(({ providerId }) => providerId === "google")?.id;
  assertOne(await emailsOf("/unlink-account", { accountId }), changed("account_unlinked"));
  assertOne(await emailsOf("/sign-in/social", as(email)), changed("account_linked"));
  assert.deepEqual(await emailsOf("/sign-in/social", as(email)), []);
});

test("each passkey that is added or removed is noticed", async () => {
  const { auth, emailsOf, post, signUp } = site({}, { plugins: [passkey()] });
  const email = await signUp();
  for (let added = 0; added < 2; added++) {
    const { challenge } = (await (await post("/passkey/generate-register-options")).json()) as { challenge: string };
    assertOne(await emailsOf("/passkey/verify-registration", { response: register(SITE, challenge) }), {
      email,
      ...changed("passkey_added"),
    });
  }
  const [stored] = await (await auth.$context).adapter.findMany<{ id: string }>({ model: "passkey" });
  assertOne(await emailsOf("/passkey/delete-passkey", { id: stored?.id }), changed("passkey_removed"));
});
