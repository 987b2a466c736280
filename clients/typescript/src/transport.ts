import {
  ApiError,
  ConnectionError,
  InvalidTokenError,
  RateLimitedError,
  UnavailableError,
  UsageError,
} from "./errors.js";
import type { Problem } from "./types.js";

export interface ClientOptions {
  /** The service's `PUBLIC_URL`, which may have a path. */
  url: string;
  /** A key of any role. The public routes need none. */
  apiKey?: string | undefined;
  /** How long a call may take, with all its tries and pauses. 15 seconds unless given. */
  deadlineMs?: number | undefined;
  /** How long one try may take. 6 seconds unless given, since the service gives up after 5. */
  tryTimeoutMs?: number | undefined;
  /** How many tries may follow the first. 5 unless given. */
  maxRetries?: number | undefined;
  fetch?: typeof fetch | undefined;
}

export interface CallOptions {
  /** Give your own to repeat a call safely from another process. Otherwise each call makes one. */
  idempotencyKey?: string | undefined;
  deadlineMs?: number | undefined;
  /** The person for whom this call is made, as the audit trail will show them. Printable ASCII. */
  actor?: string | undefined;
  /** Ends the call, which then throws the signal's reason. */
  signal?: AbortSignal | undefined;
  /** With `false`, the error `rate_limited` ends the call instead of being waited out. */
  waitOutLimits?: boolean | undefined;
}

export interface Call {
  method: "GET" | "POST" | "PUT" | "DELETE";
  path: string;
  headers?: Record<string, string>;
  query?: Record<string, string | number | null | undefined> | undefined;
  json?: unknown;
  /** A body that is passed on as it arrived. */
  raw?: { body: string | Uint8Array<ArrayBuffer>; type: string };
}

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 4000;
/** Timers fire at once when given more. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const RETRIED_STATUSES = new Set([408, 429, 500, 502, 503, 504]);

/** Makes one call, through as many tries as its deadline allows. */
export class Transport {
  readonly #base: string;
  readonly #apiKey: string | undefined;
  readonly #deadlineMs: number;
  readonly #tryTimeoutMs: number;
  readonly #maxRetries: number;
  readonly #fetch: typeof fetch;

  constructor(options: ClientOptions) {
    this.#base = baseUrl(options.url);
    this.#apiKey = options.apiKey === undefined ? undefined : headerValue("apiKey", options.apiKey.trim());
    this.#deadlineMs = duration("deadlineMs", options.deadlineMs ?? 15_000);
    this.#tryTimeoutMs = duration("tryTimeoutMs", options.tryTimeoutMs ?? 6000);
    this.#maxRetries = options.maxRetries ?? 5;
    if (!(this.#maxRetries >= 0)) throw new UsageError("maxRetries must be 0 or more");
    // Workers refuse a `fetch` that is called as a method of another object.
    this.#fetch = (url, init) => (options.fetch ?? fetch)(url, init);
  }

  async send<Answer>(call: Call, options: CallOptions = {}): Promise<Answer> {
    const deadline = performance.now() + duration("deadlineMs", options.deadlineMs ?? this.#deadlineMs);
    const [url, init] = this.#prepare(call, options);
    let mayHaveActed = false;
    for (let retries = 0; ; retries++) {
      try {
        const timeoutMs = Math.min(this.#tryTimeoutMs, deadline - performance.now());
        return (await this.#tryOnce(url, init, timeoutMs, options.signal)) as Answer;
      } catch (error) {
        options.signal?.throwIfAborted();
        const answered = error instanceof ApiError ? error : undefined;
        // What is not found now was removed by the try whose answer was lost.
        if (call.method === "DELETE" && mayHaveActed && answered?.code === "not_found") return undefined as Answer;
        mayHaveActed ||= answered?.status !== 429;

        const backoffMs = Math.min(FIRST_PAUSE_MS * 2 ** retries, LONGEST_PAUSE_MS);
        const pauseMs = (answered?.retryAfterSeconds ?? 0) * 1000 + backoffMs * (0.5 + Math.random() / 2);
        const isFinal = answered?.code === "rate_limited" && options.waitOutLimits === false;
        const mayPass = !answered || (RETRIED_STATUSES.has(answered.status) && !isFinal);
        if (!mayPass || retries >= this.#maxRetries || performance.now() + pauseMs >= deadline) throw error;
        await pause(pauseMs, options.signal);
      }
    }
  }

  /** Once for each call, so that every try has the same key and the same bytes. */
  #prepare(call: Call, options: CallOptions): [string, RequestInit] {
    const url = new URL(this.#base + call.path);
    for (const [name, value] of Object.entries(call.query ?? {})) {
      if (value !== undefined && value !== null) url.searchParams.set(name, String(value));
    }
    const body = call.raw?.body ?? (call.json === undefined ? null : JSON.stringify(call.json));
    const headers = { ...call.headers };
    if (body !== null) headers["content-type"] = call.raw?.type ?? "application/json";
    if (this.#apiKey) headers.authorization = `Bearer ${this.#apiKey}`;
    if (options.actor !== undefined) headers["x-actor"] = headerValue("actor", options.actor);
    if (call.method === "POST") {
      headers["idempotency-key"] = headerValue("idempotencyKey", options.idempotencyKey ?? crypto.randomUUID());
    }
    // A redirect would take the body, with its token, to another host.
    return [url.href, { method: call.method, headers, body, redirect: "manual" }];
  }

  async #tryOnce(url: string, init: RequestInit, timeoutMs: number, signal?: AbortSignal): Promise<unknown> {
    signal?.throwIfAborted();
    const controller = new AbortController();
    const abort = () => controller.abort();
    const timer = setTimeout(abort, timeoutMs);
    signal?.addEventListener("abort", abort);
    let response, text;
    try {
      response = await this.#fetch(url, { ...init, signal: controller.signal });
      text = await response.text();
    } catch (error) {
      // The runtime's error is not kept as the cause, since some hold the request.
      const why = controller.signal.aborted ? "in time" : `(${systemCode(error)})`;
      throw new ConnectionError(`no answer from ${this.#base} ${why}`);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
    if (response.status === 204) return undefined;
    const body = parseObject(text);
    if (!response.ok) throw errorFor(response, body);
    if (!body) throw new ConnectionError(`${this.#base} answered ${response.status}, but not with JSON`);
    return body;
  }
}

function baseUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new UsageError("url must be an http or https URL, without a login, a query or a fragment");
  }
  return url.origin + url.pathname.replace(/\/$/, "");
}

/** `fetch` would refuse it too, with a message that quotes it. */
function headerValue(name: string, value: string): string {
  if (!/^[ -~]+$/.test(value)) throw new UsageError(`${name} must be printable ASCII, and not empty`);
  return value;
}

function duration(name: string, milliseconds: number): number {
  if (!(milliseconds > 0)) throw new UsageError(`${name} must be more than 0`);
  return Math.min(milliseconds, LONGEST_TIMER_MS);
}

function systemCode(error: unknown): string {
  const code = (error as { cause?: { code?: unknown } } | undefined)?.cause?.code;
  return typeof code === "string" ? code : "the connection failed";
}

function parseObject(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

function errorFor({ status, headers }: Response, body: object | undefined): ApiError {
  const problem = body && "code" in body && "detail" in body ? (body as Problem) : undefined;
  const retryAfter = secondsToWait(headers.get("retry-after") ?? "");
  if (problem?.code === "invalid_token") return new InvalidTokenError(status, problem);
  if (status === 429) return new RateLimitedError(status, problem, retryAfter);
  return new (status >= 500 ? UnavailableError : ApiError)(status, problem, retryAfter);
}

/** `Retry-After` is a number of seconds or a date. */
function secondsToWait(header: string): number | undefined {
  const seconds = /^\d+(\.\d+)?$/.test(header) ? Number(header) : (Date.parse(header) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, Math.ceil(seconds));
}

export function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, milliseconds);
    signal?.addEventListener("abort", end);
  });
}
