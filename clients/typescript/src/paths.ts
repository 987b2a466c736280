import { UsageError } from "./errors.js";

/**
 * The service's own rule. An id that breaks it would reach another route, or another user. The header
 * repeats the id, so that the service notices a path that a gateway has cut.
 */
export function userRoute(userId: string | number, rest = ""): { path: string; headers: Record<string, string> } {
  const text = Number.isSafeInteger(userId) ? String(userId) : userId;
  // A lone surrogate (Cs) cannot be encoded.
  if (
    typeof text !== "string" ||
    !/^[^\p{Cc}\p{Cs}@/\\?#%]{1,255}$/u.test(text) ||
    /^(\.\.?|batch|lookup)$/.test(text)
  ) {
    throw new UsageError(
      "a user id must be a safe integer or 1 to 255 characters, with no control character and none of " +
        "@ / \\ ? # %, and must not be ., .., batch or lookup",
    );
  }
  const encoded = encodeURIComponent(text);
  return { path: `/v1/users/${encoded}${rest}`, headers: { "x-user-id": encoded } };
}

export function uuid(name: string, id: string): string {
  if (!/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(id)) throw new UsageError(`${name} must be a UUID`);
  return id;
}

export function brandPath(name: string): string {
  if (typeof name !== "string" || !/^[a-z\d][a-z\d_-]{0,62}$/.test(name)) {
    throw new UsageError("a brand's name must be up to 63 lower-case letters, digits, - and _");
  }
  return `/v1/brands/${name}`;
}
