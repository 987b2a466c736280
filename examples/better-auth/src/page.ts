// Better Auth's own client. Nothing in the browser knows of Counterfoil.

import { createAuthClient } from "better-auth/client";
import { emailOTPClient, magicLinkClient, organizationClient } from "better-auth/client/plugins";

type Field = (name: string) => string;
type Action = (field: Field) => Promise<{ error: { message?: string } | null }>;

const auth = createAuthClient({
  plugins: [magicLinkClient(), emailOTPClient(), organizationClient()],
});
const query = new URLSearchParams(location.search);
const callbackURL = "/";
const SENT = "Check your email. If nothing comes within a few minutes, ask again.";

/** By the value of the button: what it does, and what to say afterwards. */
const actions: Record<string, [Action, string]> = {
  signUp: [(field) => auth.signUp.email({ ...login(field), name: field("name"), callbackURL }), SENT],
  signIn: [(field) => auth.signIn.email(login(field)), "The password is right."],
  resend: [(field) => auth.sendVerificationEmail({ email: field("email"), callbackURL }), SENT],
  forgot: [(field) => auth.requestPasswordReset({ email: field("email"), redirectTo: callbackURL }), SENT],
  reset: [
    (field) => auth.resetPassword({ newPassword: field("password"), token: query.get("token") ?? "" }),
    "Your password is changed.",
  ],
  magicLink: [(field) => auth.signIn.magicLink({ email: field("email"), callbackURL }), SENT],
  sendCode: [(field) => auth.emailOtp.sendVerificationOtp({ email: field("email"), type: "sign-in" }), SENT],
  useCode: [(field) => auth.signIn.emailOtp({ email: field("email"), otp: field("code") }), "The code is right."],
  changeEmail: [(field) => auth.changeEmail({ newEmail: field("email"), callbackURL }), SENT],
  invite: [invite, "They are invited."],
  accept: [
    () => auth.organization.acceptInvitation({ invitationId: query.get("invitation") ?? "" }),
    "You have joined.",
  ],
  deleteUser: [() => auth.deleteUser({ callbackURL }), SENT],
  signOut: [() => auth.signOut(), "Goodbye."],
};

function login(field: Field) {
  return { email: field("email"), password: field("password") };
}

async function invite(field: Field) {
  const team = await auth.organization.create({ name: field("team"), slug: crypto.randomUUID() });
  if (team.error) return team;
  return auth.organization.inviteMember({ email: field("email"), role: "member", organizationId: team.data.id });
}

function say(id: string, text: string): void {
  document.getElementById(id)?.replaceChildren(text);
}

async function show(): Promise<void> {
  const user = (await auth.getSession()).data?.user;
  say("who", user ? `Signed in as ${user.email}` : "Signed out");
  const shown: Record<string, boolean> = {
    guest: !user,
    user: Boolean(user),
    reset: query.has("token"),
    invited: Boolean(user) && query.has("invitation"),
  };
  for (const form of document.forms) form.hidden = !shown[form.dataset.for ?? ""];
}

async function submit(event: SubmitEvent): Promise<void> {
  event.preventDefault();
  const form = event.target as HTMLFormElement;
  const chosen = actions[(event.submitter as HTMLButtonElement).value];
  if (!chosen) return;
  const [action, success] = chosen;
  say("status", "");
  const { error } = await action((name) => (form.elements.namedItem(name) as HTMLInputElement).value);
  await show();
  say("status", error ? (error.message ?? "That did not work.") : success);
}

document.addEventListener("submit", (event) => void submit(event));
if (query.has("error")) say("status", "That link no longer works. Ask for a new one.");
await show();
