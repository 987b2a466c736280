import type { AuthContext, User } from "better-auth";

import type { EmailRequest } from "../types.js";

type Holder = User & { isAnonymous?: boolean | null; phoneNumber?: string | null };
type Generator = () => string | Promise<string>;

interface Making {
  emailDomainName?: string;
  generateRandomEmail?: Generator;
  signUpOnVerification?: { getTempEmail: (phoneNumber: string) => string };
}

const domainOf = (address: string) => address.slice(address.lastIndexOf("@") + 1).toLowerCase();

/**
 * Whether Better Auth made the address up for a user who has none. A configured domain is not enough to
 * tell, since it is often the site's own, where real people have mailboxes too.
 */
export async function isPlaceholder(context: AuthContext, request: EmailRequest, user: Holder | null) {
  const address = request.email?.toLowerCase() ?? "";
  if (/[@.]invalid\.?$/.test(address)) return true;
  // The address of a change is one that the person typed.
  if (!user || request.flow === "email_change") return false;

  const [anonymous, phone, wallet] = ["anonymous", "phone-number", "siwe"].map(
    (id) => context.getPlugin(id)?.options as Making | undefined,
  );
  const isUnder = (plugin?: Making) => domainOf(address) === plugin?.emailDomainName?.toLowerCase();
  if (user.isAnonymous && isUnder(anonymous) && address.startsWith("temp-")) return true;
  if (isUnder(wallet) && /^0x[\da-f]{40}@/.test(address)) return true;

  const generators: Generator[] = [];
  if (user.isAnonymous && anonymous?.generateRandomEmail) generators.push(anonymous.generateRandomEmail);
  const signUp = phone?.signUpOnVerification;
  if (signUp && user.phoneNumber) {
    // After a change of number, only the address has the first one.
    const digits = /\d{7,}/.exec(address)?.[0];
    for (const number of [user.phoneNumber, digits, digits && `+${digits}`]) {
      if (number && (number === user.phoneNumber || !user.emailVerified)) {
        generators.push(() => signUp.getTempEmail(number));
      }
    }
  }
  for (const generate of generators) {
    try {
      const [one, other] = [await generate(), await generate()];
      // Of an address that is made at random, only the domain can be compared.
      const isRandom = one !== other && !user.emailVerified;
      if (isRandom ? domainOf(one) === domainOf(address) : one.toLowerCase() === address) return true;
    } catch {
      // It made no address from that, so it did not make this one.
    }
  }
  return false;
}
