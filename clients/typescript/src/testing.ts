import { ApiError, CounterfoilError, UsageError } from "./errors.js";
import { Transport } from "./transport.js";

export interface InboxEmail {
  /** Counts up, so it can be given as `after`. */
  id: number;
  receipt_id: string;
  from: string;
  to: string;
  subject: string;
  link: string | null;
  code: string | null;
  text: string;
  html: string;
  received_at: string;
}

export interface InboxFilter {
  to?: string;
  receiptId?: string;
  /** Only emails with a higher `id`, so that an earlier one is not taken for the one awaited. */
  after?: number;
}

/** The most that the inbox lets one request wait. */
const LONGEST_WAIT_MS = 60_000;
const ANSWER_MS = 10_000;

/** The inbox of `counterfoil dev`, for an application's own tests. */
export class Inbox {
  readonly #transport: Transport;

  constructor({ url = "http://127.0.0.1:8080" }: { url?: string } = {}) {
    const patience = LONGEST_WAIT_MS + ANSWER_MS;
    this.#transport = new Transport({ url, tryTimeoutMs: patience, deadlineMs: patience });
  }

  /** The emails that have arrived, newest first. */
  list(filter: InboxFilter = {}): Promise<InboxEmail[]> {
    return this.#find(filter, 0);
  }

  /** The newest email that fits, as soon as there is one. */
  async waitForEmail({
    timeoutMs = 10_000,
    ...filter
  }: InboxFilter & { timeoutMs?: number } = {}): Promise<InboxEmail> {
    const deadline = performance.now() + timeoutMs;
    do {
      const waitMs = Math.max(0, Math.min(Math.ceil(deadline - performance.now()), LONGEST_WAIT_MS));
      const [email] = await this.#find(filter, waitMs);
      if (email) return email;
    } while (performance.now() < deadline);
    throw new CounterfoilError(`no such email arrived within ${timeoutMs} ms; \`counterfoil explain\` tells why`);
  }

  async #find({ to, receiptId, after }: InboxFilter, waitMs: number): Promise<InboxEmail[]> {
    const query = { to, receipt_id: receiptId, after, wait: `${waitMs}ms` };
    try {
      const call = { method: "GET", path: "/inbox/messages", query } as const;
      return (await this.#transport.send<{ messages: InboxEmail[] }>(call, { deadlineMs: waitMs + ANSWER_MS }))
        .messages;
    } catch (error) {
      if (error instanceof ApiError && error.status === 404)
        throw new UsageError("only `counterfoil dev` has an inbox");
      throw error;
    }
  }
}
