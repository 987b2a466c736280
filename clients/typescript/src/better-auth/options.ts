import type { User } from "better-auth";

import type { ClientOptions } from "../transport.js";
import type { EmailRequest, Flow, Receipt } from "../types.js";

/** Who an email is for, and what caused it. */
export interface Occasion {
  /** `null` for an address that no user has, as with an invitation. */
  user: User | null;
  /** Those of the request to Better Auth, if there was one. */
  headers: Headers | undefined;
}

export interface Failure {
  /** The email's flow, or `erasure` after a user was deleted. */
  task: Flow;
  email: string;
}

export interface PluginOptions extends ClientOptions {
  apiKey: string;
  /** Changes a request before it is sent, as to set `brand`, `locale` or `variables`. `null` sends nothing. */
  customize?: (request: EmailRequest, occasion: Occasion) => EmailRequest | null | Promise<EmailRequest | null>;
  /** Gets every receipt. Its `decision` is `queued` unless the email was held back. */
  onReceipt?: (receipt: Receipt) => unknown;
  /** Counterfoil refused the request, or the plugin has given up on reaching it. */
  onError?: (error: unknown, failure: Failure) => unknown;
  /** How long to keep trying. Five minutes unless given, and never longer than the email's lifetime. */
  deadlineMs?: number | undefined;
  /** How many tries may follow the first. As many as fit, unless given. */
  maxRetries?: number | undefined;
  /**
   * How long an answer is held while its email is handed over. 800 unless given, or 0 if Better Auth has a
   * handler for background tasks.
   */
  holdMs?: number | undefined;
  /** Whether the present address must approve a change of address first. True unless given. */
  confirmEmailChange?: boolean;
  /** Whether deleting one's account must be confirmed by email. True unless given. */
  confirmDeletion?: boolean;
}
