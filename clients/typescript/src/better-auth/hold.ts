import { defineRequestState, hasRequestState } from "@better-auth/core/context";
import type { HookEndpointContext } from "better-auth";
import { createAuthMiddleware } from "better-auth/api";

import { pause } from "../transport.js";

/** The routes that answer alike whether or not an address has an account. */
const DISCREET_PATHS = new Set([
  "/request-password-reset",
  "/send-verification-email",
  "/change-email",
  "/sign-in/magic-link",
  "/email-otp/send-verification-otp",
  "/email-otp/request-password-reset",
  "/email-otp/request-email-change",
  "/forget-password/email-otp",
]);

function isDiscreet({ path = "", context }: HookEndpointContext): boolean {
  if (path !== "/sign-up/email") return DISCREET_PATHS.has(path);
  // Otherwise the answer itself says that the address is taken.
  const { requireEmailVerification, autoSignIn } = context.options.emailAndPassword ?? {};
  return Boolean(requireEmailVerification) || autoSignIn === false;
}

/**
 * Holds answers while their emails are handed over, since a host may freeze as soon as it has answered. A
 * discreet route takes a fixed time, which depends neither on an email nor on Counterfoil.
 */
export class Hold {
  readonly #milliseconds: () => number;
  readonly #discreetSince = defineRequestState<number | null>(() => null);

  constructor(milliseconds: () => number) {
    this.#milliseconds = milliseconds;
  }

  readonly before = {
    matcher: isDiscreet,
    handler: createAuthMiddleware(() => this.#discreetSince.set(performance.now())),
  };

  readonly after = {
    matcher: isDiscreet,
    handler: createAuthMiddleware(async () => {
      const spent = performance.now() - ((await this.#discreetSince.get()) ?? performance.now());
      const whole = this.#milliseconds();
      // A slow route, such as one that hashes a password, must still leave time for its email.
      if (whole > 0) await pause(Math.max(whole - spent, whole / 2));
      await this.#discreetSince.set(null);
    }),
  };

  /** On any other route, waits for `task`, but no longer than a discreet route would. */
  async during(task: Promise<void>): Promise<void> {
    if ((await hasRequestState()) && (await this.#discreetSince.get()) !== null) return;
    const done = new AbortController();
    if (this.#milliseconds() > 0) await Promise.race([task, pause(this.#milliseconds(), done.signal)]);
    done.abort();
  }
}
