import assert from "node:assert/strict";
import { test } from "node:test";

import { revokeUnprovenAccess } from "../src/better-auth/index.js";
import { password, site } from "./site.js";

type Site = ReturnType<typeof site>;

const proofs = {
  async link({ asked, mail, post }: Site, email: string) {
    // Within a second of the sign-up the link is the same, and so is held back by the cooldown.
    await post("/send-verification-email", { email });
    await mail.idle();
    await post(asked.at(-1)?.external_link?.replace(/.*\/api\/auth/, "") ?? "");
  },
  async code({ emailsOf, post }: Site, email: string) {
    const [request] = await emailsOf("/email-otp/send-verification-otp", { email, type: "email-verification" });
    await post("/email-otp/verify-email", { email, otp: request?.external_code });
  },
};

async function signedUp(requireEmailVerification: boolean) {
  const it = site(
    {},
    { emailAndPassword: { enabled: true, requireEmailVerification }, plugins: [revokeUnprovenAccess()] },
  );
  const email = await it.signUp({ verified: false });
  const signsIn = async (password: string) => (await it.post("/sign-in/email", { email, password })).status;
  return { it, email, signsIn };
}

for (const [name, verify] of Object.entries(proofs)) {
  test(`verifying by ${name} in another browser ends the password and the session`, async () => {
    const { it, email, signsIn } = await signedUp(false);
    const strangers = { cookie: it.cookie() };
    it.cookies.clear();
    await verify(it, email);
    assert.equal(await signsIn(password), 401);
    assert.equal(await it.auth.api.getSession({ headers: strangers }), null);
  });

  test(`verifying by ${name} in the browser that signed up keeps the password`, async () => {
    const { it, email, signsIn } = await signedUp(true);
    await verify(it, email);
    it.cookies.clear();
    await proofs.code(it, email);
    assert.equal(await signsIn(password), 200);
  });
}

test("an owner who resets a stranger's password before verifying keeps their own", async () => {
  const { it, email, signsIn } = await signedUp(true);
  it.cookies.clear();
  const [request] = await it.emailsOf("/request-password-reset", { email });
  const token = /reset-password\/(\w+)/.exec(request?.external_link ?? "")?.[1];
  await it.post("/reset-password", { token, newPassword: "the owner's password" });
  await proofs.link(it, email);
  assert.deepEqual([await signsIn(password), await signsIn("the owner's password")], [401, 200]);
});
