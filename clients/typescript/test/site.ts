// The real Better Auth with the plugin, and one browser's cookies.

import assert from "node:assert/strict";

import { betterAuth, type BetterAuthOptions } from "better-auth";
import { memoryAdapter } from "better-auth/adapters/memory";
import { emailOTP, magicLink, organization, twoFactor } from "better-auth/plugins";

import { counterfoil, type PluginOptions } from "../src/better-auth/index.js";
import type { EmailRequest, Receipt } from "../src/index.js";
import { newAddress, service } from "./support.js";

/** Under `dev`'s own ALLOWED_REDIRECTS. Nothing connects to it. */
export const SITE = "http://127.0.0.1:3000";
export const password = "a long enough password";

export function newDatabase() {
  const tables = "user session account verification organization member invitation twoFactor passkey walletAddress";
  return memoryAdapter(Object.fromEntries(tables.split(" ").map((table) => [table, []])));
}

export function site(plugin: Partial<PluginOptions> = {}, more: BetterAuthOptions = {}, codes = {}) {
  const [asked, receipts, errors, logs] = [[], [], [], []] as [EmailRequest[], Receipt[], unknown[], string[]];
  const mail = counterfoil({
    ...service(),
    holdMs: 0,
    customize: (request) => (asked.push(request), request),
    onReceipt: (receipt) => receipts.push(receipt),
    onError: (error, failure) => errors.push([error, failure]),
    ...plugin,
  });
  const auth = betterAuth({
    baseURL: SITE,
    secret: crypto.randomUUID(),
    database: newDatabase(),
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
      ...((more.plugins ?? []) as []),
    ],
  });

  const cookies = new Map<string, string>();
  const cookie = () => [...cookies.values()].join("; ");
  /** Without a body it is a GET. */
  const post = async (path: string, body?: object, headers: Record<string, string> = {}) => {
    const init = {
      method: body ? "POST" : "GET",
      body: JSON.stringify(body),
      headers: { "content-type": "application/json", origin: SITE, cookie: cookie(), ...headers },
    };
    const response = await auth.handler(new Request(`${SITE}/api/auth${path}`, init));
    for (const [pair = ""] of response.headers.getSetCookie().map((line) => line.split(";")))
      cookies.set(pair.replace(/=.*/, ""), pair);
    return response;
  };
  /** Returns what Counterfoil was asked for. It must have queued all of it. */
  const emailsDuring = async (call: () => Promise<Response>) => {
    asked.length = receipts.length = 0;
    const response = await call();
    assert.equal(response.status, 200, await response.text());
    await mail.idle();
    assert.deepEqual(errors, []);
    assert.deepEqual(
      receipts.map(({ decision }) => decision),
      asked.map(() => "queued"),
    );
    return [...asked];
  };
  const emailsOf = (...call: Parameters<typeof post>) => emailsDuring(() => post(...call));
  const change = async (email: string, fields: object) =>
    (await auth.$context).internalAdapter.updateUserByEmail(email, fields);
  const signUp = async ({ verified = true, name = "Ada", email = newAddress() } = {}) => {
    await post("/sign-up/email", { email, password, name });
    await change(email, { emailVerified: verified });
    await mail.idle();
    return email;
  };
  return { auth, mail, cookies, cookie, post, emailsDuring, emailsOf, change, signUp, asked, receipts, errors, logs };
}

export function assertOne(requests: EmailRequest[], expected: Partial<EmailRequest>): void {
  const named = requests.map((request) =>
    Object.fromEntries(Object.entries(request).filter(([key]) => key in expected)),
  );
  assert.deepEqual(named, [expected]);
}
