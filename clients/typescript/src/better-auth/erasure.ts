import type { AuthContext } from "better-auth";

import type { Counterfoil } from "../client.js";
import { ApiError } from "../errors.js";
import type { CallOptions } from "../transport.js";

const OWN_BRAND = "default";
const REMEMBERED_MS = 5 * 365 * 24 * 3600 * 1000;

const identifierOf = (brand: string) => `counterfoil-brand:${brand}`;

async function wasUsed(context: AuthContext, brand: string): Promise<boolean> {
  return Boolean(await context.internalAdapter.findVerificationValue(identifierOf(brand)));
}

/**
 * `customize` may choose any brand, and another application may have the same ids and addresses under its
 * own. So each brand that is used gets a row in Better Auth's store, where it outlasts the process.
 */
export async function rememberBrand(context: AuthContext, brand?: string | null): Promise<void> {
  const value = brand ?? OWN_BRAND;
  if (await wasUsed(context, value)) return;
  const expiresAt = new Date(Date.now() + REMEMBERED_MS);
  await context.internalAdapter.createVerificationValue({ identifier: identifierOf(value), value, expiresAt });
}

export interface Erasure {
  client: Counterfoil;
  context: AuthContext;
  /** Whether `customize` may have chosen brands. */
  customized: boolean;
  options: () => CallOptions;
}

/** Erases what this site's brands have sent to a user, and to their address before it had one. */
export async function erase(erasure: Erasure, id: string, email: string): Promise<void> {
  for (const whose of [{ external_user_id: id }, { email }]) {
    for (const brand of erasure.customized ? await ownBrands(erasure, whose) : [OWN_BRAND]) {
      await erasure.client.eraseAddress({ ...whose, brand }, erasure.options());
    }
  }
}

async function ownBrands({ client, context, options }: Erasure, whose: { external_user_id?: string; email?: string }) {
  const brands = new Set([OWN_BRAND]);
  try {
    for await (const { brand } of client.addressTimeline(whose, {}, options())) brands.add(brand ?? OWN_BRAND);
  } catch (error) {
    if (!(error instanceof ApiError && error.code === "not_found")) throw error;
  }
  for (const brand of brands) if (!(await wasUsed(context, brand))) brands.delete(brand);
  return brands;
}
