import assert from "node:assert/strict";
import { test } from "node:test";

import { betterAuth, type BetterAuthOptions } from "better-auth";
import { memoryAdapter } from "better-auth/adapters/memory";
import { symmetricDecrypt } from "better-auth/crypto";
import { emailOTP, magicLink, organization, twoFactor } from "better-auth/plugins";

import { counterfoil, type PluginOptions } from "../src/better-auth/index.js";
import { Counterfoil, type EmailRequest, type Receipt, UnavailableError } from "../src/index.js";
import { Inbox } from "../src/testing.js";
import { json, newAddress, PATIENCE_MS, serve, service } from "./support.js";

/** Under `dev`'s own ALLOWED_REDIRECTS. Nothing connects to it. */
const SITE = "http://127.0.0.1:3000";
const password = "a long enough password";
const inbox = new Inbox(service());

function site(plugin: Partial<PluginOptions> = {}, more: BetterAuthOptions = {}, codes = {}) {
  const [asked, receipts, errors, logs] = [[], [], [], []] as [EmailRequest[], Receipt[], unknown[], string[]];
  const mail = counterfoil({
    ...service(),
    customize: (request) => (asked.push(request), request),
    onReceipt: (receipt) => receipts.push(receipt),
    onError: (error, failure) => errors.push([error, failure]),
    ...plugin,
  });
  const tables = ["user", "session", "account", "verification", "organization", "member", "invitation", "twoFactor"];
  const auth = betterAuth({
    baseURL: SITE,
    secret: crypto.randomUUID(),
    database: memoryAdapter(Object.fromEntries(tables.map((table) => [table, []]))),
    logger: { log: (_, ...said: unknown[]) => logs.push(said.map(String).join(" ")) },
    emailAndPassword: { enabled: true, resetPasswordTokenExpiresIn: 900 },
    user: { changeEmail: { enabled: true }, deleteUser: { enabled: true } },
    ...more,
    plugins: [
      mail,
      magicLink({ sendMagicLink: mail.sendMagicLink, expiresIn: 120 }),
      emailOTP({ sendVerificationOTP: mail.sendVerificationOTP, expiresIn: 240, otpLength: 8, ...codes }),
      twoFactor({ otpOptions: { sendOTP: mail.sendOTP, period: 2 } }),
      organization({ sendInvitationEmail: mail.invitationSender(({ id }) => `${SITE}/join/${id}`) }),
    ],
  });

  const cookies = new Map<string, string>();
  const post = async (path: string, body: object, headers: Record<string, string> = {}) => {
    const cookie = [...cookies.values()].join("; ");
    const init = {
      method: "POST",
      body: JSON.stringify(body),
      headers: { "content-type": "application/json", origin: SITE, cookie, ...headers },
    };
    const response = await auth.handler(new Request(`${SITE}/api/auth${path}`, init));
    for (const [pair = ""] of response.headers.getSetCookie().map((line) => line.split(";")))
      cookies.set(pair.replace(/=.*/, ""), pair);
    return response;
  };
  /** Posts, and returns what Counterfoil was asked for. It must have queued all of it. */
  const emailsOf = async (...call: Parameters<typeof post>) => {
    asked.length = receipts.length = 0;
    const response = await post(...call);
    assert.equal(response.status, 200, await response.text());
    await mail.idle();
    assert.deepEqual(errors, []);
    assert.deepEqual(
      receipts.map(({ decision }) => decision),
      asked.map(() => "queued"),
    );
    return [...asked];
  };
  const signUp = async ({ verified = true, name = "Ada" } = {}) => {
    const email = newAddress();
    await post("/sign-up/email", { email, password, name });
    await (await auth.$context).internalAdapter.updateUserByEmail(email, { emailVerified: verified });
    await mail.idle();
    return email;
  };
  return { auth, mail, post, emailsOf, signUp, asked, receipts, errors, logs };
}

function assertOne(requests: EmailRequest[], expected: Partial<EmailRequest>): void {
  const named = requests.map((request) =>
    Object.fromEntries(Object.entries(request).filter(([key]) => key in expected)),
  );
  assert.deepEqual(named, [expected]);
}

test("the lifetime, the locale, the client's address and the verified state are passed on", async () => {
  const { emailsOf, signUp } = site();
  const email = await signUp();
  const headers = { "accept-language": "<b>, en;q=0.2, pt-BR;q=0.8", "x-forwarded-for": "203.0.113.7" };
  const known = { email, verified: true, locale: "pt-BR", client_ip: "203.0.113.7" };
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
  assertOne(await emailsOf("/change-email", { newEmail: "new@example.com" }, { "accept-language": "de" }), {
    email,
    flow: "step_up",
    variables: { action: "E-Mail-Adresse in new@example.com ändern" },
  });
});

test("a new address is never called verified", async () => {
  const { emailsOf, signUp } = site({ confirmEmailChange: false });
  await signUp();
  const email = newAddress();
  assertOne(await emailsOf("/change-email", { newEmail: email }), { email, flow: "email_change", verified: false });
});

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
  assertOne(await emailsOf("/two-factor/enable", { password, method: "otp" }), { flow: "sign_in_method_changed" });
  await post("/sign-out", {});
  await post("/sign-in/email", { email, password });
  assertOne(await emailsOf("/two-factor/send-otp", {}), { flow: "step_up", ttl_seconds: 120 });
  const { text } = await inbox.waitForEmail({ receiptId: receipts[0]?.receipt_id, timeoutMs: PATIENCE_MS });
  assert.equal((await post("/two-factor/verify-otp", { code: /^\s*(\d{6})\s*$/m.exec(text)?.[1] })).status, 200);
  assertOne(await emailsOf("/two-factor/disable", { password }), { flow: "sign_in_method_changed" });
});

test("an authenticator is noticed when it has been turned on, and not when its set-up begins", async () => {
  const { auth, emailsOf, signUp } = site();
  await signUp();
  assert.deepEqual(await emailsOf("/two-factor/enable", { password }), []);
  const { adapter, secretConfig } = await auth.$context;
  const [stored] = await adapter.findMany<{ secret: string }>({ model: "twoFactor" });
  const secret = await symmetricDecrypt({ key: secretConfig, data: stored?.secret ?? "" });
  const { code } = await auth.api.generateTOTP({ body: { secret } });
  assertOne(await emailsOf("/two-factor/verify-totp", { code }), { flow: "sign_in_method_changed" });
});

test("no name, however odd, costs an invitation", async () => {
  const { emailsOf, post, signUp } = site();
  await signUp({ name: "Ada\n\u0000L." });
  await post("/organization/create", { name: "😀".repeat(300), slug: "odd" });
  const variables = { inviter: "Ada L.", team: "😀".repeat(200) };
  assertOne(await emailsOf("/organization/invite-member", { email: newAddress(), role: "member" }), {
    flow: "invitation",
    variables,
  });
});

test("the plugin turns on no reset, and leaves verification by code alone", async () => {
  const passwordless = site({}, { emailAndPassword: { enabled: false } });
  assert.equal((await passwordless.post("/request-password-reset", { email: newAddress() })).status, 400);

  const { emailsOf, signUp } = site({}, {}, { overrideDefaultEmailVerification: true });
  const [request] = await emailsOf("/send-verification-email", { email: await signUp({ verified: false }) });
  assert.match(`${request?.flow} ${request?.external_code}`, /^email_verification \d{8}$/);
});

test("a known address is answered without waiting for Counterfoil, and its emails stay in order", async (context) => {
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  const slow = await serve(context, (response, turn) =>
    released.then(() => json(response, turn === 0 ? 503 : 201, { decision: "queued" })),
  );
  const background: Promise<unknown>[] = [];
  const { post, signUp, receipts } = site(
    { url: slow.url },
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

test("the application learns that an email was held back", async () => {
  const { post, mail, receipts, logs } = site();
  const email = newAddress();
  await new Counterfoil(service()).addSuppression({ email });
  await post("/sign-in/magic-link", { email });
  await mail.idle();
  assert.equal(receipts[0]?.decision, "suppressed_undeliverable");
  assert.match(logs.join("\n"), /held back magic_link: suppressed_undeliverable/);
});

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

test("the error of an application's callback is logged without its message", async () => {
  const email = newAddress();
  const { post, mail, logs } = site({ onReceipt: () => Promise.reject(new RangeError(`no row for ${email}`)) });
  await post("/sign-in/magic-link", { email });
  await mail.idle();
  assert.deepEqual(logs, ["A callback of the counterfoil plugin failed with RangeError"]);
});
