import { classifyHost } from "@better-auth/core/utils/host";
import type { AuthContext, User } from "better-auth";
import { getIP } from "better-auth/api";

import type { EmailRequest } from "../types.js";
import type { Occasion } from "./options.js";

/** What Better Auth hands to a callback: a request, or the context of an endpoint. */
export type Source =
  | { headers?: Headers | undefined; request?: Request | undefined; context?: { session?: { user: User } | null } }
  | null
  | undefined;

export interface Email {
  to: string;
  /** The flow that a failure is reported under, even if `compose` chooses another. */
  flow: EmailRequest["flow"];
  source: Source;
  /** Looked up by `to` unless given. */
  user?: User | undefined;
  /** The rest of the request. */
  compose: (occasion: Occasion) => Partial<EmailRequest> | Promise<Partial<EmailRequest>>;
}

/** The flows that need no sign-in. Only they are limited by IP address, or one person could not invite a team. */
export const STRANGERS_FLOWS = new Set([
  "email_verification",
  "address_confirmation",
  "password_reset",
  "magic_link",
  "account_exists",
]);

const LONGEST_LIFETIME_SECONDS = 30 * 24 * 3600;

/** What Counterfoil is asked for, before `customize`. */
export async function draftRequest(context: AuthContext, email: Email, occasion: Occasion): Promise<EmailRequest> {
  const { user, headers } = occasion;
  const fields: Record<string, unknown> = user ?? {};
  const draft: EmailRequest = {
    flow: email.flow,
    email: email.to,
    external_user_id: user?.id,
    locale: asText(fields.locale) ?? asText(headers?.get("accept-language")),
    time_zone: asText(fields.timeZone ?? fields.timezone ?? fields.time_zone),
    verified: Boolean(user?.emailVerified) && user?.email.toLowerCase() === email.to.toLowerCase(),
    ...(await email.compose(occasion)),
  };
  draft.ttl_seconds &&= Math.min(Math.max(Math.ceil(draft.ttl_seconds), 1), LONGEST_LIFETIME_SECONDS);
  const ip = headers && STRANGERS_FLOWS.has(draft.flow) && getIP(headers, context.options);
  // Any other kind of address is a proxy's, which everyone would share. Tests use those for documentation.
  if (ip && ["public", "documentation"].includes(classifyHost(ip).kind)) draft.client_ip = ip;
  return draft;
}

/** Better Auth allows any value, and a request must be of a bounded size and have no lone surrogate (Cs). */
export function asText(value: unknown, longest = 200): string | undefined {
  if (typeof value !== "string") return undefined;
  const characters = Array.from(value.slice(0, 2 * longest).replace(/\p{Cs}/gu, ""));
  return characters.slice(0, longest).join("") || undefined;
}
