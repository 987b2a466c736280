import type { BetterAuthPlugin, User } from "better-auth";

import type { Flow } from "../types.js";
import { coreOptions } from "./core.js";
import { type NoticeDetails, Notices, notify } from "./notices.js";
import type { PluginOptions } from "./options.js";
import { asText, type Source } from "./request.js";
import { Sender } from "./sender.js";

export type { Failure, Occasion, OwnEmail, PluginOptions } from "./options.js";
export { revokeUnprovenAccess } from "./unproven-access.js";

export interface Invitation {
  id: string;
  email: string;
  organization: { id: string; name?: string | null };
  inviter: { user: { name?: string | null } };
  invitation: { expiresAt: Date };
}

const FLOW_OF_CODE = {
  "sign-in": "magic_link",
  "email-verification": "email_verification",
  "forget-password": "password_reset",
  "change-email": "email_change",
} as const;

type Send<Given> = (given: Given, source?: Source) => Promise<void>;

export interface CounterfoilPlugin extends BetterAuthPlugin {
  id: "counterfoil";
  /** Sends a notice, such as `new_sign_in`, from a hook of your own. */
  notify: (flow: Flow, user: User, more?: NoticeDetails) => Promise<void>;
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
  const notices = new Notices(sender);
  const optionsOf = (id: string) =>
    sender.context.getPlugin(id)?.options as { expiresIn?: number; otpOptions?: { period?: number } } | undefined;

  return {
    id: "counterfoil",
    init(context) {
      sender.context = context;
      return { options: coreOptions(sender, options, notices) };
    },
    hooks: { before: [sender.hold.before], after: [...notices.afterHooks, sender.hold.after] },

    notify: (flow, user, more) => notify(sender, flow, user, more),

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
        // The new address is nobody's yet.
        user: type === "change-email" ? source?.context?.session?.user : undefined,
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
          variables: { occasion: "sign_in" },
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
            inviter: asText(invitation.inviter.user.name) ?? null,
            team: asText(invitation.organization.name) ?? null,
          },
        }),
      }),
  };
}
