import type { BetterAuthOptions, GenericEndpointContext, HookEndpointContext, User } from "better-auth";
import { createAuthMiddleware, isAPIError } from "better-auth/api";

import type { EmailRequest, Flow } from "../types.js";
import type { Source } from "./request.js";
import type { Sender } from "./sender.js";

export interface NoticeDetails extends Pick<EmailRequest, "scope" | "variables"> {
  request?: Source;
}

/** `password`, or an `occasion` of the flow `sign_in_method_changed`. */
type Change =
  | "password"
  | "two_factor_enabled"
  | "two_factor_disabled"
  | "backup_codes"
  | "account_linked"
  | "account_unlinked"
  | "passkey_added"
  | "passkey_removed";

/** Gives the id of the user whose account a successful call has changed. */
type Whose = (call: GenericEndpointContext & { context: { returned?: unknown } }) => string | undefined;

const signedIn: Whose = ({ context }) => context.session?.user.id;

/** By path, or by name for a route that only the server can call, which has no path. */
const CHANGES: [route: string, Change, Whose][] = [
  ["/change-password", "password", signedIn],
  ["setPassword", "password", signedIn],
  ["/admin/set-user-password", "password", ({ body }) => String((body as { userId: string | number }).userId)],
  ["/two-factor/generate-backup-codes", "backup_codes", signedIn],
  ["/unlink-account", "account_unlinked", signedIn],
  // A site may let a passkey be registered without a session.
  ["/passkey/verify-registration", "passkey_added", ({ context }) => (context.returned as { userId: string }).userId],
  ["/passkey/delete-passkey", "passkey_removed", signedIn],
];

export function notify(sender: Sender, flow: Flow, user: User, details: NoticeDetails = {}): Promise<void> {
  const { request: source, scope, variables } = details;
  return sender.send({ to: user.email, flow, source, user, compose: () => ({ external: true, scope, variables }) });
}

/** Tells users of each change to the ways into their account. */
export class Notices {
  readonly #sender: Sender;
  /** The user that a call has created, whose first way in is no change. */
  readonly #created = new WeakMap<object, string>();

  constructor(sender: Sender) {
    this.#sender = sender;
  }

  readonly afterHooks = CHANGES.map(([route, change, whose]) => ({
    matcher: (call: HookEndpointContext & { operationId?: string }) => (call.path ?? call.operationId) === route,
    handler: createAuthMiddleware(async (call) => {
      if (!isAPIError(call.context.returned)) await this.#tellById(change, whose(call), call);
    }),
  }));

  /** For the changes that several routes can make. */
  readonly databaseHooks = {
    user: {
      create: {
        after: (user, call) => {
          if (call) this.#created.set(call.context, user.id);
          return Promise.resolve();
        },
      },
      update: {
        // Setting up an authenticator takes two requests, and only the one that completes it writes the user.
        after: async (user, call) => {
          if (!/^\/two-factor\//.test(call?.path ?? "")) return;
          await this.tell(user.twoFactorEnabled ? "two_factor_enabled" : "two_factor_disabled", user, call);
        },
      },
    },
    account: {
      create: {
        after: async ({ providerId, userId }, call) => {
          if (call && providerId !== "credential") await this.#tellById("account_linked", userId, call);
        },
      },
    },
  } satisfies BetterAuthOptions["databaseHooks"];

  tell(change: Change, user: User, request: Source): Promise<void> {
    // A scope of its own keeps the cooldown from hiding a thief's change behind the owner's. An unverified
    // address may be someone else's, so it keeps the cooldown.
    const scope = user.emailVerified ? `${change}:${crypto.randomUUID()}` : change;
    if (change === "password") return notify(this.#sender, "password_changed", user, { request, scope });
    return notify(this.#sender, "sign_in_method_changed", user, { request, scope, variables: { occasion: change } });
  }

  async #tellById(change: Change, id: string | undefined, call: GenericEndpointContext): Promise<void> {
    if (!id || this.#created.get(call.context) === id) return;
    const user = await this.#sender.findUser("id", id);
    // An administrator's browser says nothing of the user's language.
    if (user) await this.tell(change, user, (signedIn(call) ?? id) === id ? call : null);
  }
}
