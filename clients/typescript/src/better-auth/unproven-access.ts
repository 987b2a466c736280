import type { BetterAuthPlugin, GenericEndpointContext } from "better-auth";
import { createAuthMiddleware, getSessionFromCtx, isAPIError } from "better-auth/api";
import { verifyJWT } from "better-auth/crypto";

const cookieOf = ({ context }: GenericEndpointContext) =>
  context.createAuthCookie("chose_password", { maxAge: 30 * 24 * 3600 });

/**
 * Anyone can sign up with someone else's address, and wait for its owner to verify it. So when an address is
 * first verified in any browser but the one that chose the password, this removes the user's password,
 * linked accounts and sessions. Better Auth does the same for magic links and sign-in codes.
 */
export function revokeUnprovenAccess(): BetterAuthPlugin {
  /** The user whose password a call is resetting. Afterwards the token is gone. */
  const resetting = new WeakMap<object, string | undefined>();

  const findResetUser = createAuthMiddleware(async (call) => {
    const token: unknown = (call.body as { token?: unknown } | undefined)?.token || call.query?.token;
    if (typeof token !== "string") return;
    const found = await call.context.internalAdapter.findVerificationValue(`reset-password:${token}`);
    resetting.set(call.context, found?.value);
  });

  const markBrowser = createAuthMiddleware(async (call) => {
    const { returned, secret } = call.context;
    // A sign-up with a taken address answers with a made-up id, so the cookie tells nothing.
    const id = resetting.get(call.context) ?? (returned as { user?: { id: string } }).user?.id;
    const { name, attributes } = cookieOf(call);
    if (id && !isAPIError(returned)) await call.setSignedCookie(name, id, secret, attributes);
  });

  // Before the user is written, so that at no moment is the address verified and the password valid.
  const before = async (update: { emailVerified?: boolean }, call: GenericEndpointContext | null) => {
    if (!update.emailVerified || !call) return;
    const { internalAdapter, secret } = call.context;
    const email = await addressBeingVerified(call);
    const found = email ? await internalAdapter.findUserByEmail(email, { includeAccounts: true }) : null;
    if (!found || found.user.emailVerified) return;
    const chooser = await call.getSignedCookie(cookieOf(call).name, secret);
    if (chooser === found.user.id || (await getSessionFromCtx(call))?.user.id === found.user.id) return;
    for (const account of found.accounts) await internalAdapter.deleteAccount(account.id);
    await internalAdapter.deleteUserSessions(found.user.id);
  };

  return {
    id: "revoke-unproven-access",
    init: () => ({ options: { databaseHooks: { user: { update: { before } } } } }),
    hooks: {
      before: [{ matcher: ({ path }) => path === "/reset-password", handler: findResetUser }],
      after: [{ matcher: ({ path }) => path === "/reset-password" || path === "/sign-up/email", handler: markBrowser }],
    },
  };
}

async function addressBeingVerified(call: GenericEndpointContext): Promise<string | undefined> {
  if (call.path === "/email-otp/verify-email") return (call.body as { email: string }).email;
  if (call.path !== "/verify-email") return undefined;
  return (await verifyJWT<{ email: string }>((call.query as { token: string }).token, call.context.secret))?.email;
}
