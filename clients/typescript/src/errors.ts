import type { Problem } from "./types.js";

/** The parent of every error here. None holds a key, a token, a code or the request. */
export class CounterfoilError extends Error {
  override name = "CounterfoilError";
}

/** An argument or an option is wrong, so nothing was sent. */
export class UsageError extends CounterfoilError {
  override name = "UsageError";
}

/** No usable answer came in time. The request may still have been carried out. */
export class ConnectionError extends CounterfoilError {
  override name = "ConnectionError";
}

/** A webhook is not from Counterfoil, or is too old. */
export class SignatureError extends CounterfoilError {
  override name = "SignatureError";
}

/** The service, or a proxy before it, answered with an error. */
export class ApiError extends CounterfoilError {
  override name = "ApiError";
  /** What to branch on. An answer from a proxy has none. */
  readonly code: Problem["code"] | undefined;
  /** What support searches for. */
  readonly correlationId: string | undefined;

  constructor(
    readonly status: number,
    readonly problem?: Problem,
    readonly retryAfterSeconds?: number,
  ) {
    super(
      problem ? `${status} ${problem.code}: ${problem.detail}` : `${status}, which is not an answer of Counterfoil's`,
    );
    this.code = problem?.code;
    this.correlationId = problem?.correlation_id;
  }
}

/** A link or a code was refused. */
export class InvalidTokenError extends ApiError {
  override name = "InvalidTokenError";
  /** The public routes give none. */
  readonly reason = this.problem?.reason ?? undefined;
}

/** 429, for longer than the call could wait. */
export class RateLimitedError extends ApiError {
  override name = "RateLimitedError";
}

/** A 5xx status to the last try. The request may still have been carried out. */
export class UnavailableError extends ApiError {
  override name = "UnavailableError";
}
