import type { AuthContext, User } from "better-auth";

import { Counterfoil } from "../client.js";
import { ApiError, ConnectionError, CounterfoilError, UsageError } from "../errors.js";
import { type CallOptions, pause } from "../transport.js";
import type { EmailRequest } from "../types.js";
import { Backlog, type Place } from "./backlog.js";
import { erase, rememberBrand } from "./erasure.js";
import { Hold } from "./hold.js";
import type { Failure, Occasion, PluginOptions } from "./options.js";
import { isPlaceholder } from "./placeholders.js";
import { draftRequest, type Email, STRANGERS_FLOWS } from "./request.js";

const DEADLINE_MS = 5 * 60 * 1000;
const HOLD_MS = 800;

/** Gives the options of a call that must end with its task, and within `lifetimeMs` of the task's start. */
type Remaining = (lifetimeMs?: number) => CallOptions;

/** Hands emails over to Counterfoil, and keeps trying while it cannot be reached. No failure reaches a route. */
export class Sender {
  readonly hold = new Hold(
    () => this.#options.holdMs ?? (this.context.options.advanced?.backgroundTasks?.handler ? 0 : HOLD_MS),
  );
  readonly #client: Counterfoil;
  readonly #options: PluginOptions;
  readonly #backlog = new Backlog();
  readonly #unfinished = new Set<Promise<void>>();
  #context: AuthContext | undefined;

  constructor(options: PluginOptions) {
    if (!options.apiKey) throw new UsageError("the plugin needs an apiKey");
    this.#client = new Counterfoil({ ...options, maxRetries: options.maxRetries ?? Infinity });
    this.#options = options;
  }

  get context(): AuthContext {
    if (!this.#context) throw new UsageError("add the counterfoil plugin to Better Auth's `plugins`");
    return this.#context;
  }

  set context(context: AuthContext) {
    this.#context = context;
  }

  /** While it waits, a task keeps only the finished request, and neither the user nor the headers. */
  send(email: Email): Promise<void> {
    return this.#start({ task: email.flow, email: email.to }, this.#ask.bind(this, this.#prepare(email)));
  }

  erase({ id, email }: User): Promise<void> {
    return this.#start({ task: "erasure", email }, async (place, options) => {
      await place.turn;
      const customized = Boolean(this.#options.customize);
      await erase({ client: this.#client, context: this.context, customized, options }, id, email);
    });
  }

  findUser(field: "id" | "email", value: string): Promise<User | null> {
    return this.context.adapter.findOne<User>({ model: "user", where: [{ field, value }] });
  }

  async idle(): Promise<void> {
    while (this.#unfinished.size > 0) await Promise.all(this.#unfinished);
  }

  async #prepare(email: Email): Promise<EmailRequest | null> {
    const received = email.source?.request?.headers ?? email.source?.headers;
    // A copy, since a framework may close its request once it has answered.
    const headers = received && new Headers(received);
    // An answer that is not held leaves before any of this work starts.
    await pause(0);
    const { context } = this;
    const user = email.user ?? (await this.findUser("email", email.to.toLowerCase()));
    const draft = await draftRequest(context, email, { user, headers });
    if (await isPlaceholder(context, draft, user)) {
      context.logger.info(`Counterfoil was not asked for ${draft.flow}, since the address is a placeholder`);
      return null;
    }
    if (!this.#options.customize) return this.#written(draft, { user, headers });
    const request = await this.#options.customize(draft, { user, headers });
    if (!request) return null;
    await rememberBrand(context, request.brand).catch((error: unknown) => {
      context.logger.error(`The counterfoil plugin could not store a brand: ${nameOf(error)}`);
    });
    return this.#written(request, { user, headers });
  }

  async #written(request: EmailRequest, occasion: Occasion): Promise<EmailRequest> {
    const [link, code] = [request.external_link ?? undefined, request.external_code ?? undefined];
    try {
      const content = await this.#options.render?.({ ...occasion, flow: request.flow, link, code, request });
      if (!content) return request;
      // Counterfoil checks this for a link, but leaves a code alone.
      if (code && !link && ![content.subject, content.text, content.html].some((part) => part?.includes(code))) {
        throw new UsageError("it does not show the code");
      }
      return { ...request, content };
    } catch (error) {
      this.#logUnwritten(request, error instanceof UsageError ? error.message : nameOf(error));
      return request;
    }
  }

  #logUnwritten({ flow }: EmailRequest, cause: string): void {
    this.context.logger.error(`Counterfoil's template is used for ${flow}, since your own email failed: ${cause}`);
  }

  async #ask(prepared: Promise<EmailRequest | null>, place: Place, remaining: Remaining): Promise<void> {
    const request = await prepared;
    if (!request) return;
    place.grow(2 * JSON.stringify(request).length);
    await place.turn;
    const ask = (fields: EmailRequest) =>
      this.#client.askForEmail(fields, {
        ...remaining((request.ttl_seconds ?? Infinity) * 1000),
        // A stranger who has spent their limit must not keep the owner's emails waiting behind theirs.
        waitOutLimits: !request.client_ip,
      });
    const receipt = await ask(request).catch((error: unknown) => {
      const isAtFault = error instanceof ApiError && (error.status === 413 || error.message.includes("`content"));
      if (!request.content || !isAtFault) throw error;
      this.#logUnwritten(request, describe(error));
      return ask({ ...request, content: null });
    });
    place.leave();
    if (receipt.decision !== "queued") {
      this.context.logger.warn(
        `Counterfoil held back ${receipt.flow}: ${receipt.decision} (receipt ${receipt.receipt_id})`,
      );
    }
    await this.#tell(() => this.#options.onReceipt?.(receipt));
  }

  #start(failure: Failure, task: (place: Place, remaining: Remaining) => Promise<void>): Promise<void> {
    const { context } = this;
    const since = performance.now();
    const until = since + (this.#options.deadlineMs ?? DEADLINE_MS);
    const address = failure.email.toLowerCase();
    const place = this.#backlog.join({ address, fromStranger: STRANGERS_FLOWS.has(failure.task), until });
    const remaining: Remaining = (lifetimeMs = Infinity) => {
      const deadlineMs = Math.min(until, since + lifetimeMs) - performance.now();
      if (deadlineMs <= 0) throw new ConnectionError("earlier emails got no answer in time");
      return { deadlineMs, signal: place.signal };
    };
    const done: Promise<void> = task(place, remaining)
      .finally(place.leave)
      .catch((error: unknown) => {
        context.logger.error(`Counterfoil did not take ${failure.task}: ${describe(error)}`);
        return this.#tell(() => this.#options.onError?.(error, failure));
      })
      .finally(() => this.#unfinished.delete(done));
    this.#unfinished.add(done);
    context.runInBackground(done);
    return this.hold.during(done);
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
