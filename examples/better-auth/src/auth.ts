import { randomBytes } from "node:crypto";

import { Counterfoil } from "@counterfoil/client";
import { counterfoil, revokeUnprovenAccess } from "@counterfoil/client/better-auth";
import { betterAuth } from "better-auth";
import { memoryAdapter } from "better-auth/adapters/memory";
import { createAuthMiddleware, isAPIError } from "better-auth/api";
import { emailOTP, magicLink, organization } from "better-auth/plugins";

import { ownEmail } from "./emails.js";

export const site = new URL(process.env.SITE_URL ?? "http://127.0.0.1:3000");

const service = {
  url: process.env.COUNTERFOIL_PUBLIC_URL ?? "http://127.0.0.1:8080",
  apiKey: process.env.COUNTERFOIL_API_KEY ?? "",
};
const client = new Counterfoil(service);

// By the id, since a slug can change and then be taken by another team.
const brandOf = (teamId: string) => `team-${teamId.toLowerCase()}`;

/** Anybody can name a team, so a name that is refused leaves the brand with the site's own. */
async function storeBrand({ id, name }: { id: string; name: string }) {
  await client.putBrand(brandOf(id), { product_name: name }).catch(() => client.putBrand(brandOf(id), {}));
}

export const mail = counterfoil({
  ...service,
  render: ownEmail,
  customize: (request) => {
    const teamId = /^organization:(.+)/.exec(request.scope ?? "")?.[1];
    return teamId ? { ...request, brand: brandOf(teamId) } : request;
  },
});

// Everything is forgotten at a restart. A real site has a database and a secret that lasts.
const tables = ["user", "session", "account", "verification", "organization", "member", "invitation"];

export const auth = betterAuth({
  baseURL: site.origin,
  secret: randomBytes(32).toString("hex"),
  database: memoryAdapter(Object.fromEntries(tables.map((table) => [table, []]))),
  emailAndPassword: { enabled: true, requireEmailVerification: true, revokeSessionsOnPasswordReset: true },
  emailVerification: { autoSignInAfterVerification: true },
  user: { changeEmail: { enabled: true }, deleteUser: { enabled: true } },
  hooks: {
    // A deletion link that fails is answered with JSON, which is no page for a person.
    after: createAuthMiddleware(async (call) => {
      const { returned, session } = call.context;
      if (call.path !== "/delete-user/callback" || !isAPIError(returned) || returned.status === "FOUND") return;
      const query = session ? "error=INVALID_TOKEN" : `deletion=${encodeURIComponent(String(call.query?.token))}`;
      return Promise.resolve(new Response(null, { status: 302, headers: { location: `/?${query}` } }));
    }),
  },
  plugins: [
    mail,
    revokeUnprovenAccess(),
    magicLink({ sendMagicLink: mail.sendMagicLink }),
    emailOTP({ sendVerificationOTP: mail.sendVerificationOTP }),
    organization({
      sendInvitationEmail: mail.invitationSender(({ id }) => `${site.origin}/?invitation=${id}`),
      organizationHooks: {
        afterCreateOrganization: ({ organization }) => storeBrand(organization),
        // The team may have been renamed, or made while Counterfoil was down.
        beforeCreateInvitation: ({ organization }) => storeBrand(organization),
        afterDeleteOrganization: ({ organization }) => client.deleteBrand(brandOf(organization.id)),
      },
    }),
  ],
});
