import type { AuthContext, User } from "better-auth";
import { getIP } from "better-auth/api";

import { Counterfoil } from "../client.js";
import { ApiError, CounterfoilError, UsageError } from "../errors.js";
import type { EmailRequest } from "../types.js";
import { localeOf } from "./language.js";
import type { Failure, PluginOptions } from "./options.js";

/** What Better Auth hands to a callback: a request, or the context of an endpoint. */
export type Source = { headers?: Headers | undefined; request?: Request | undefined } | null | undefined;

export interface Email {
  to: string;
  /** The flow that a failure is reported under, even if `compose` chooses another. */
  flow: EmailRequest["flow"];
  source: Source;
  /** Looked up by `to` unless given. */
  user?: User;
  /** The rest of the request. It runs after the person has been answered. */
  compose: (facts: {
    user: User | null;
    locale: string | undefined;
  }) => Partial<EmailRequest> | Promise<Partial<EmailRequest>>;
}

const LONGEST_LIFETIME_SECONDS = 30 * 24 * 3600;

/**
 * Calls Counterfoil in the background. Better Auth asks for most emails only when an address has an
 * account, so an answer that waited for one would show who has.
 */
export class Sender {
  readonly client: Counterfoil;
  readonly #options: PluginOptions;
  /** The last task for each address. */
  readonly #queues = new Map<string, Promise<void>>();
  #context: AuthContext | undefined;

  constructor(options: PluginOptions) {
    if (!options.apiKey) throw new UsageError("the plugin needs an apiKey");
    this.client = new Counterfoil(options);
    this.#options = options;
  }

  get context(): AuthContext {
    if (!this.#context) throw new UsageError("add the counterfoil plugin to Better Auth's `plugins`");
    return this.#context;
  }

  set context(context: AuthContext) {
    this.#context = context;
  }

  send({ to, flow, source, user: given, compose }: Email): Promise<void> {
    const received = source?.request?.headers ?? source?.headers;
    // A copy, since a framework may close its request once it has answered.
    const headers = received && new Headers(received);
    return this.#later({ task: flow, email: to }, async () => {
      const user = given ?? (await this.findUser("email", to.toLowerCase()));
      const locale = localeOf(user, headers);
      const draft: EmailRequest = {
        flow,
        email: to,
        verified: user?.emailVerified ?? false,
        locale,
        client_ip: headers && getIP(headers, this.context.options),
        ...(await compose({ user, locale })),
      };
      draft.ttl_seconds &&= Math.min(Math.max(Math.ceil(draft.ttl_seconds), 1), LONGEST_LIFETIME_SECONDS);
      const request = this.#options.customize ? await this.#options.customize(draft, { user, headers }) : draft;
      if (!request) return;
      const receipt = await this.client.askForEmail(request);
      if (receipt.decision !== "queued") {
        this.context.logger.warn(
          `Counterfoil held back ${receipt.flow}: ${receipt.decision} (receipt ${receipt.receipt_id})`,
        );
      }
      await this.#tell(() => this.#options.onReceipt?.(receipt));
    });
  }

  erase(email: string): Promise<void> {
    return this.#later({ task: "erasure", email }, () => this.client.eraseAddress({ email }));
  }

  findUser(field: "id" | "email", value: string): Promise<User | null> {
    return this.context.adapter.findOne<User>({ model: "user", where: [{ field, value }] });
  }

  async idle(): Promise<void> {
    while (this.#queues.size > 0) await Promise.all(this.#queues.values());
  }

  /**
   * Tasks for one address run in order. Otherwise a retried older code could supersede the one that
   * works, or an email could be filed just after its address was erased.
   */
  #later(failure: Failure, task: () => Promise<void>): Promise<void> {
    const { context } = this;
    const address = failure.email.toLowerCase();
    // The timer lets the answer leave before any of this work starts.
    const turn = this.#queues.get(address) ?? new Promise<void>((resolve) => setTimeout(resolve, 0));
    const done: Promise<void> = turn
      .then(task)
      .catch((error: unknown) => {
        context.logger.error(`Counterfoil did not take ${failure.task}: ${describe(error)}`);
        return this.#tell(() => this.#options.onError?.(error, failure));
      })
      .finally(() => {
        if (this.#queues.get(address) === done) this.#queues.delete(address);
      });
    this.#queues.set(address, done);
    context.runInBackground(done);
    return Promise.resolve();
  }

  async #tell(callback: () => unknown): Promise<void> {
    try {
      await callback();
    } catch (error) {
      this.context.logger.error(`A callback of the counterfoil plugin failed with ${nameOf(error)}`);
    }
  }
}

function describe(error: unknown): string {
  if (error instanceof ApiError && error.correlationId) return `${error.message} (reference ${error.correlationId})`;
  if (error instanceof CounterfoilError) return error.message;
  return `${nameOf(error)} while preparing it, which onError is given`;
}

/** The message of another's error, such as the database's, may quote the address. */
function nameOf(error: unknown): string {
  return error instanceof Error ? error.name : "an error";
}
