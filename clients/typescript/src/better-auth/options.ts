import type { User } from "better-auth";

import type { Rendered } from "../content.js";
import type { ClientOptions } from "../transport.js";
import type { EmailRequest, Flow, Receipt } from "../types.js";

/** Who an email is for, and what caused it. */
export interface Occasion {
  /** `null` for an address that no user has, as with an invitation. */
  user: User | null;
  /** Those of the request to Better Auth, if there was one. */
  headers: Headers | undefined;
}

/** An email that is about to be asked for. */
export interface OwnEmail extends Occasion {
  flow: Flow;
  /** Better Auth's own. Wherever it appears, it becomes a link that a scanner cannot use up. */
  link: string | undefined;
  code: string | undefined;
  /** With the `locale`, `variables` and `brand`. */
  request: EmailRequest;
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
  /** Writes an email in place of Counterfoil's templates, which are used if this returns nothing or fails. */
  render?: (email: OwnEmail) => Rendered | null | undefined | Promise<Rendered | null | undefined>;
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
