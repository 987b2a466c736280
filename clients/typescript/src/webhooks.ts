import { SignatureError, UsageError } from "./errors.js";
import type { Event } from "./types.js";

export interface Webhook {
  /** Exactly as it arrived. JSON that was parsed and written again has other bytes. */
  body: string | Uint8Array | ArrayBuffer;
  headers: Headers | Record<string, string | string[] | undefined>;
  /** From `WEBHOOK_SECRETS`. Give several while you rotate. */
  secret: string | string[];
  /** How far the timestamp may be from now. 5 minutes unless given. */
  toleranceSeconds?: number;
  now?: Date;
}

/** Returns the event if the request is signed by the Standard Webhooks scheme, and throws if not. */
export async function verifyWebhook(webhook: Webhook): Promise<Event> {
  const { body, headers, toleranceSeconds = 300, now = new Date() } = webhook;
  const keys = await Promise.all([webhook.secret].flat().map(importKey));
  const id = header(headers, "webhook-id");
  const timestamp = header(headers, "webhook-timestamp");
  if (!(Math.abs(now.getTime() / 1000 - Number(timestamp)) <= toleranceSeconds)) {
    throw new SignatureError("the webhook's timestamp is too far from this machine's time");
  }
  if (typeof body !== "string" && !("byteLength" in body))
    throw new UsageError("body must be the raw text or bytes, not parsed JSON");
  const bytes = typeof body === "string" ? new TextEncoder().encode(body) : new Uint8Array(body);
  const signed = await new Blob([`${id}.${timestamp}.`, bytes]).arrayBuffer();
  // Counterfoil sends one for each of its secrets. A stranger must not buy much work with a long list.
  for (const entry of header(headers, "webhook-signature").split(" ", 16)) {
    const signature = entry.startsWith("v1,") ? fromBase64(entry.slice(3)) : undefined;
    for (const key of keys) {
      if (signature && (await crypto.subtle.verify("HMAC", key, signature, signed))) {
        return JSON.parse(new TextDecoder().decode(bytes)) as Event;
      }
    }
  }
  throw new SignatureError("no signature of the webhook matches");
}

function importKey(secret: string | undefined): Promise<CryptoKey> {
  const bytes = fromBase64(secret?.replace(/^whsec_/, "") ?? "");
  if (!bytes?.length) throw new UsageError("a webhook secret must be whsec_ and then base64");
  return crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["verify"]);
}

function header(headers: Webhook["headers"], name: string): string {
  const value =
    typeof headers.get === "function"
      ? headers.get(name)
      : Object.entries(headers as Exclude<typeof headers, Headers>).find(([key]) => key.toLowerCase() === name)?.[1];
  if (!value) throw new SignatureError(`the webhook has no ${name} header`);
  return [value].flat().join(" ");
}

function fromBase64(text: string): Uint8Array<ArrayBuffer> | undefined {
  try {
    return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  } catch {
    return undefined;
  }
}
