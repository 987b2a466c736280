import type { BetterAuthPlugin, User } from "better-auth";
import { createAuthMiddleware, isAPIError } from "better-auth/api";

import type { Flow } from "../types.js";
import { coreOptions } from "./core.js";
import type { PluginOptions } from "./options.js";
import { Sender, type Source } from "./sender.js";

export type { Failure, Occasion, PluginOptions } from "./options.js";

export interface Invitation {
  id: string;
  email: string;
  organization: { id: string; name: string };
  inviter: { user: { name: string } };
  invitation: { expiresAt: Date };
}

const FLOW_OF_CODE = {
  "sign-in": "magic_link",
  "email-verification": "email_verification",
  "forget-password": "password_reset",
  "change-email": "email_change",
} as const;

const NOTICE_AFTER = new Map([
  ["/change-password", "password_changed"],
  ["/unlink-account", "sign_in_method_changed"],
]);

type Send<Given> = (given: Given, source?: Source) => Promise<void>;

export interface CounterfoilPlugin extends BetterAuthPlugin {
  id: "counterfoil";
  /** Sends a notice, such as `new_sign_in`, from a hook of your own. */
  notify: (
    flow: Flow,
    user: User,
    more?: { request?: Source; scope?: string; variables?: Record<string, string> },
  ) => Promise<void>;
  /** Resolves when no email is waiting to be handed over. Await it before the process ends. */
  idle: () => Promise<void>;
  /** For `magicLink({ sendMagicLink })`. */
  sendMagicLink: Send<{ email: string; url: string }>;
  /** For `emailOTP({ sendVerificationOTP })`. */
  sendVerificationOTP: Send<{ email: string; otp: string; type: keyof typeof FLOW_OF_CODE }>;
  /** For `twoFactor({ otpOptions: { sendOTP } })`. */
  sendOTP: Send<{ user: User; otp: string }>;
  /** Makes `organization({ sendInvitationEmail })`. `linkTo` gives your page that accepts an invitation. */
  invitationSender: (linkTo: (invitation: Invitation) => string) => Send<Invitation>;
}

/**
 * Sends Better Auth's emails through Counterfoil. Put the result in `plugins`, and give its
 * callbacks to those plugins that send emails of their own.
 */
export function counterfoil(options: PluginOptions): CounterfoilPlugin {
  const sender = new Sender(options);
  const optionsOf = (id: string) =>
    sender.context.options.plugins?.find((plugin) => plugin.id === id)?.options as
      { expiresIn?: number; otpOptions?: { period?: number } } | undefined;

  const notify: CounterfoilPlugin["notify"] = (flow, user, more = {}) =>
    sender.send({
      to: user.email,
      flow,
      source: more.request,
      user,
      compose: () => ({ external: true, scope: more.scope, variables: more.variables }),
    });

  return {
    id: "counterfoil",
    init(context) {
      sender.context = context;
      return { options: coreOptions(sender, options, notify) };
    },
    hooks: {
      after: [
        {
          matcher: ({ path }) => NOTICE_AFTER.has(path ?? ""),
          handler: createAuthMiddleware(async (call) => {
            const { session, returned } = call.context;
            const flow = NOTICE_AFTER.get(call.path);
            // The scope keeps the cooldown from taking one kind of change for a repeat of another.
            if (flow && session && !isAPIError(returned))
              await notify(flow, session.user, { request: call, scope: call.path });
          }),
        },
      ],
    },

    notify,

    idle: () => sender.idle(),

    sendMagicLink: ({ email, url }, source) =>
      sender.send({
        to: email,
        flow: "magic_link",
        source,
        compose: () => ({ external_link: url, ttl_seconds: optionsOf("magic-link")?.expiresIn ?? 300 }),
      }),

    sendVerificationOTP: ({ email, otp, type }, source) =>
      sender.send({
        to: email,
        flow: FLOW_OF_CODE[type],
        source,
        compose: ({ user }) => ({
          external_code: otp,
          ttl_seconds: optionsOf("email-otp")?.expiresIn ?? 300,
          // Before a change of address, Better Auth has a verified one proved again.
          ...(type === "email-verification" && user?.emailVerified ? { flow: "address_confirmation" } : {}),
        }),
      }),

    sendOTP: ({ user, otp }, source) =>
      sender.send({
        to: user.email,
        flow: "step_up",
        source,
        user,
        compose: () => ({
          external_code: otp,
          scope: "two-factor",
          ttl_seconds: (optionsOf("two-factor")?.otpOptions?.period ?? 3) * 60,
        }),
      }),

    invitationSender: (linkTo) => (invitation, source) =>
      sender.send({
        to: invitation.email,
        flow: "invitation",
        source,
        compose: () => ({
          external_link: linkTo(invitation),
          scope: `organization:${invitation.organization.id}`,
          ttl_seconds: (new Date(invitation.invitation.expiresAt).getTime() - Date.now()) / 1000,
          variables: {
            inviter: asVariable(invitation.inviter.user.name),
            team: asVariable(invitation.organization.name),
          },
        }),
      }),
  };
}

/** Better Auth allows any name, and a variable has at most 200 characters and no control character. */
function asVariable(name: string): string {
  return Array.from(name.replace(/[\p{Cc}\p{Cs}\s]+/gu, " ").trim())
    .slice(0, 200)
    .join("");
}
