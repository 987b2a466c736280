import assert from "node:assert/strict";
import { test } from "node:test";

import { anonymous, phoneNumber, siwe } from "better-auth/plugins";

import { Counterfoil } from "../src/index.js";
import { Inbox } from "../src/testing.js";
import { assertOne, site } from "./site.js";
import { newAddress, PATIENCE_MS, service } from "./support.js";

const inbox = new Inbox(service());

test("the lifetime, the user's id, the locale, the client's address and the verified state are passed on", async () => {
  const { emailsOf, signUp, change } = site();
  const email = await signUp();
  const { id } = await change(email, {});
  const headers = { "accept-language": "<b>, en;q=0.2, pt-BR;q=0.8", "x-forwarded-for": "203.0.113.7" };
  const known = {
    email,
    external_user_id: id,
    verified: true,
    locale: headers["accept-language"],
    client_ip: "203.0.113.7",
  };
  assertOne(await emailsOf("/request-password-reset", { email }, headers), {
    ...known,
    flow: "password_reset",
    ttl_seconds: 900,
  });
  assertOne(await emailsOf("/sign-in/magic-link", { email }, headers), {
    ...known,
    flow: "magic_link",
    ttl_seconds: 120,
  });
  assertOne(await emailsOf("/email-otp/request-password-reset", { email }, headers), {
    ...known,
    flow: "password_reset",
    ttl_seconds: 240,
  });
  assertOne(await emailsOf("/sign-in/magic-link", { email: newAddress() }), { verified: false });
  assertOne(await emailsOf("/email-otp/send-verification-otp", { email, type: "email-verification" }), {
    flow: "address_confirmation",
  });
});

test("a user's own locale and time zone are passed on", async () => {
  const field = { type: "string", required: false } as const;
  const { emailsOf, signUp, change } = site({}, { user: { additionalFields: { locale: field, timezone: field } } });
  const email = await signUp();
  await change(email, { locale: "sr_RS@latin", timezone: "Asia/Tokyo" });
  assertOne(await emailsOf("/request-password-reset", { email }, { "accept-language": "de" }), {
    locale: "sr_RS@latin",
    time_zone: "Asia/Tokyo",
  });
});

test("an IP address that is not public, or not a stranger's, is left out", async () => {
  const { emailsOf, signUp } = site();
  for (const ip of ["127.0.0.1", "10.1.2.3", "100.64.0.1", "::ffff:192.168.0.1", "fd00::1"]) {
    const [request] = await emailsOf("/sign-in/magic-link", { email: newAddress() }, { "x-forwarded-for": ip });
    assert.deepEqual([request?.flow, request?.client_ip], ["magic_link", undefined]);
  }
  await signUp();
  const [request] = await emailsOf("/delete-user", {}, { "x-forwarded-for": "203.0.113.7" });
  assert.deepEqual([request?.flow, request?.client_ip], ["account_deletion", undefined]);
});

test("one person invites 80 others", async () => {
  const { emailsOf, post, signUp } = site();
  await signUp();
  await post("/organization/create", { name: "Big", slug: "big" });
  for (let invited = 0; invited < 80; invited++) {
    const member = { email: newAddress(), role: "member" };
    assertOne(await emailsOf("/organization/invite-member", member, { "x-forwarded-for": "203.0.113.80" }), {
      flow: "invitation",
    });
  }
});

test("a change of address is worded by the service, in the person's language", async () => {
  const { emailsOf, signUp, receipts } = site();
  const email = await signUp();
  assertOne(await emailsOf("/change-email", { newEmail: "moved@example.com" }, { "accept-language": "xx, nl;q=0.8" }), {
    email,
    flow: "step_up",
    variables: { occasion: "email_change", new_email: "moved@example.com" },
  });
  const { text } = await inbox.waitForEmail({ receiptId: receipts[0]?.receipt_id, timeoutMs: PATIENCE_MS });
  assert.match(text, /e-mailadres[^]*moved/i);
  assert.doesNotMatch(text, /\byour\b/i);
});

test("a new address is never called verified", async () => {
  const { emailsOf, signUp } = site({ confirmEmailChange: false });
  await signUp();
  const email = newAddress();
  assertOne(await emailsOf("/change-email", { newEmail: email }), { email, flow: "email_change", verified: false });

  const byCode = site({}, {}, { changeEmail: { enabled: true } });
  const { id } = await byCode.change(await byCode.signUp(), {});
  assertOne(await byCode.emailsOf("/email-otp/request-email-change", { newEmail: newAddress() }), {
    external_user_id: id,
    verified: false,
  });
});

test("no name, however odd, costs an invitation", async () => {
  const { emailsOf, post, signUp, change, receipts } = site();
  const email = await signUp();
  await post("/organization/create", { name: "😀".repeat(3000), slug: "odd" });
  for (const name of [null, "", "Ada\n\u0000L.\ud800"]) {
    await change(email, { name });
    assertOne(await emailsOf("/organization/invite-member", { email: newAddress(), role: "member" }), {
      flow: "invitation",
    });
    const { text } = await inbox.waitForEmail({ receiptId: receipts[0]?.receipt_id, timeoutMs: PATIENCE_MS });
    assert.match(text, /😀/u);
    assert.doesNotMatch(text, /null|none|undefined/i);
  }
});

test("an anonymous user's address gets nothing, and a real one at the same domain does", async () => {
  for (const options of [{}, { emailDomainName: "example.com" }, { generateRandomEmail: newAddress }]) {
    const { emailsOf, post } = site({}, { plugins: [anonymous(options)] });
    const { user } = (await (await post("/sign-in/anonymous", {})).json()) as { user: { email: string } };
    assert.deepEqual(await emailsOf("/request-password-reset", { email: user.email }), []);
    assert.deepEqual(await emailsOf("/sign-in/magic-link", { email: "ada@Nowhere.INVALID" }), []);
    const email = newAddress();
    assertOne(await emailsOf("/sign-in/magic-link", { email }), { email });
    assertOne(await emailsOf("/change-email", { newEmail: email }), { email });
  }
});

test("so does the address made for a phone number, even after the number has changed", async () => {
  for (const getTempEmail of [(number: string) => `${number.slice(1)}@Example.com`, newAddress]) {
    const plugin = phoneNumber({
      sendOTP: () => undefined,
      verifyOTP: () => true,
      signUpOnVerification: { getTempEmail },
    });
    const { emailsOf, post, change, signUp } = site({}, { plugins: [plugin] });
    const answer = await post("/phone-number/verify", { phoneNumber: "+15555550100", code: "123456" });
    const { email } = ((await answer.json()) as { user: { email: string } }).user;
    assert.deepEqual(await emailsOf("/request-password-reset", { email }), []);
    await change(email, { phoneNumber: "+15555550199" });
    assert.deepEqual(await emailsOf("/request-password-reset", { email }), []);

    const [real, unverified] = [await signUp(), await signUp({ verified: false })];
    await change(real, { phoneNumber: "+15555550111" });
    await change(unverified, { phoneNumber: null });
    for (const email of [real, unverified]) assertOne(await emailsOf("/request-password-reset", { email }), { email });
  }
});

test("and the one made for a wallet", async () => {
  const unused = () => Promise.reject(new Error("nobody signs in"));
  const plugin = siwe({
    domain: "example.com",
    emailDomainName: "example.com",
    getNonce: unused,
    verifyMessage: unused,
  });
  const { emailsOf, signUp } = site({}, { plugins: [plugin] });
  const email = await signUp({ email: `0x${"ab".repeat(20)}@example.com`, verified: false });
  assert.deepEqual(await emailsOf("/request-password-reset", { email }), []);
});

test("the plugin turns on no reset, and leaves verification by code alone", async () => {
  const passwordless = site({}, { emailAndPassword: { enabled: false } });
  assert.equal((await passwordless.post("/request-password-reset", { email: newAddress() })).status, 400);

  const { emailsOf, signUp } = site({}, {}, { overrideDefaultEmailVerification: true });
  const [request] = await emailsOf("/send-verification-email", { email: await signUp({ verified: false }) });
  assert.match(`${request?.flow} ${request?.external_code}`, /^email_verification \d{8}$/);
});

test("the application learns that an email was held back", async () => {
  const { post, mail, receipts, logs } = site();
  const email = newAddress();
  await new Counterfoil(service()).addSuppression({ email });
  await post("/sign-in/magic-link", { email });
  await mail.idle();
  assert.equal(receipts[0]?.decision, "suppressed_undeliverable");
  assert.match(logs.join("\n"), /held back magic_link: suppressed_undeliverable/);
});

test("the error of an application's callback is logged without its message", async () => {
  const email = newAddress();
  const { post, mail, logs } = site({ onReceipt: () => Promise.reject(new RangeError(`no row for ${email}`)) });
  await post("/sign-in/magic-link", { email });
  await mail.idle();
  assert.deepEqual(logs, ["A callback of the counterfoil plugin failed with RangeError"]);
});
