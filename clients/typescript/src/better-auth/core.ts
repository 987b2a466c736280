import type { BetterAuthOptions, User } from "better-auth";

import type { Flow } from "../types.js";
import { type Notices, notify } from "./notices.js";
import type { PluginOptions } from "./options.js";
import type { Sender } from "./sender.js";

const HOUR = 3600;

/** The callbacks of Better Auth itself. It merges them under the application's own, which win. */
export function coreOptions(sender: Sender, plugin: PluginOptions, notices: Notices): Partial<BetterAuthOptions> {
  const { confirmEmailChange = true, confirmDeletion = true } = plugin;
  const { emailAndPassword, user: account, plugins } = sender.context.options;
  const verificationSeconds = () => sender.context.options.emailVerification?.expiresIn ?? HOUR;
  const sendLink =
    (flow: Flow, ttl_seconds: number) =>
    ({ user, url }: { user: User; url: string }, source?: Request) =>
      sender.send({ to: user.email, flow, source, user, compose: () => ({ external_link: url, ttl_seconds }) });

  const options: Partial<BetterAuthOptions> = {
    databaseHooks: {
      account: notices.databaseHooks.account,
      user: {
        ...notices.databaseHooks.user,
        delete: {
          // Unless the mailbox had a say, a stranger could sign up with an address just to wipe its emails and limits.
          after: async (user, call) => {
            const wasConfirmed = confirmDeletion && /^\/delete-user/.test(call?.path ?? "");
            if (user.emailVerified || wasConfirmed) await sender.erase(user);
          },
        },
      },
    },
  };

  // That plugin supplies this callback too, and whichever came first would win.
  if (!plugins?.some(({ id, options }) => id === "email-otp" && options?.overrideDefaultEmailVerification)) {
    options.emailVerification = {
      sendVerificationEmail: ({ user, url }, source) =>
        sender.send({
          to: user.email,
          flow: "email_verification",
          source,
          user,
          // A change of address comes here too, with the new address but the old one's `emailVerified`.
          compose: async () => {
            const stored = await sender.findUser("id", user.id);
            const flow = stored && stored.email !== user.email ? "email_change" : "email_verification";
            return { flow, verified: false, external_link: url, ttl_seconds: verificationSeconds() };
          },
        }),
    };
  }

  // Having this callback is what turns the reset on, and a reset gives any user a password.
  if (emailAndPassword?.enabled) {
    options.emailAndPassword = {
      enabled: true,
      sendResetPassword: sendLink("password_reset", emailAndPassword.resetPasswordTokenExpiresIn ?? HOUR),
      onPasswordReset: ({ user }, request) => notices.tell("password", user, request),
      onExistingUserSignUp: ({ user }, request) => notify(sender, "account_exists", user, { request }),
    };
  }

  options.user = {};
  if (confirmEmailChange && account?.changeEmail?.enabled) {
    options.user.changeEmail = {
      enabled: true,
      sendChangeEmailConfirmation: ({ user, newEmail, url }, source) =>
        sender.send({
          to: user.email,
          flow: "step_up",
          source,
          user,
          compose: () => ({
            external_link: url,
            scope: "change-email",
            ttl_seconds: verificationSeconds(),
            variables: { occasion: "email_change", new_email: newEmail },
          }),
        }),
    };
  }
  if (confirmDeletion && account?.deleteUser?.enabled) {
    const lifetime = account.deleteUser.deleteTokenExpiresIn ?? 24 * HOUR;
    options.user.deleteUser = { sendDeleteAccountVerification: sendLink("account_deletion", lifetime) };
  }
  return options;
}
