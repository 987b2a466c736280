// Better Auth's own client. Nothing in the browser knows of Counterfoil.

import { createAuthClient } from "better-auth/client";
import { emailOTPClient, magicLinkClient, organizationClient } from "better-auth/client/plugins";

type Field = (name: string) => string;
type Action = (field: Field) => Promise<{ error: { message?: string } | null }>;

const auth = createAuthClient({
  plugins: [magicLinkClient(), emailOTPClient(), organizationClient()],
});
const query = new URLSearchParams(location.search);
let user: { email: string } | undefined;
const SENT = "Check your email. If nothing comes within a few minutes, ask again.";
const UNREACHABLE = "The site could not be reached. Check your connection, and try again.";
const DELETED = "Your account is deleted.";

/** By the value of the button: what it does, what to say afterwards, and the parameter that it uses up. */
const actions: Record<string, [Action, string, string?]> = {
  signUp: [(field) => auth.signUp.email({ ...login(field), name: field("name"), callbackURL: back() }), SENT],
  signIn: [(field) => auth.signIn.email(login(field)), "The password is right."],
  resend: [(field) => auth.sendVerificationEmail({ email: field("email"), callbackURL: back() }), SENT],
  forgot: [(field) => auth.requestPasswordReset({ email: field("email"), redirectTo: back() }), SENT],
  choosePassword: [() => auth.requestPasswordReset({ email: user?.email ?? "", redirectTo: back() }), SENT],
  reset: [
    (field) => auth.resetPassword({ newPassword: field("password"), token: query.get("token") ?? "" }),
    "Your password is changed. Sign in with it.",
    "token",
  ],
  magicLink: [(field) => auth.signIn.magicLink({ email: field("email"), callbackURL: back() }), SENT],
  sendCode: [(field) => auth.emailOtp.sendVerificationOtp({ email: field("email"), type: "sign-in" }), SENT],
  useCode: [(field) => auth.signIn.emailOtp({ email: field("email"), otp: field("code") }), "The code is right."],
  changeEmail: [
    (field) =>
      auth.changeEmail({ newEmail: field("email"), callbackURL: `/?moving=${encodeURIComponent(field("email"))}` }),
    SENT,
  ],
  invite: [invite, "They are invited."],
  accept: [
    () => auth.organization.acceptInvitation({ invitationId: query.get("invitation") ?? "" }),
    "You have joined.",
    "invitation",
  ],
  deleteUser: [() => auth.deleteUser({ callbackURL: "/?deleted=1" }), SENT],
  finishDeletion: [() => auth.deleteUser({ token: query.get("deletion") ?? "" }), DELETED, "deletion"],
  signOut: [() => auth.signOut(), "Goodbye."],
};

/** Where an email's link leads back to. It keeps what the person came for, even in another browser. */
function back(): string {
  const kept = new URLSearchParams([...query].filter(([name]) => name === "invitation" || name === "deletion"));
  return kept.size > 0 ? `/?${kept.toString()}` : "/";
}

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
  const session = await auth.getSession({ fetchOptions: { throw: true } });
  user = session?.user;
  const accounts = user && (await auth.listAccounts()).data;
  say("who", user ? `Signed in as ${user.email}` : "Signed out");
  const shown: Record<string, unknown> = {
    guest: !user,
    user,
    reset: query.has("token"),
    invited: user && query.has("invitation"),
    deleting: user && query.has("deletion"),
    passwordless: !query.has("token") && accounts?.every(({ providerId }) => providerId !== "credential"),
  };
  for (const form of document.forms) form.hidden = !shown[form.dataset.for ?? ""];
}

/** What to tell someone who has come from an email. */
function greeting(): string {
  if (query.get("error") === "INVALID_USER") return "That link is for another account. Sign out, and open it again.";
  if (query.has("error")) return "That link no longer works. Ask for a new one.";
  if (query.has("token")) return "Choose a new password.";
  if (query.has("deleted") && !user) return DELETED;
  if (query.has("deletion") && !user) return "Sign in to finish deleting your account.";
  if (query.has("invitation") && !user) return "Sign in or sign up with the invited address to accept the invitation.";
  // Both emails of a change of address lead here.
  const moving = query.get("moving")?.toLowerCase();
  if (!moving) return "";
  if (!user) return "That worked. Once you have opened the link sent to your new address, sign in with that address.";
  return user.email === moving ? "Your address is changed." : "Approved. Now open the link sent to your new address.";
}

async function submit(form: HTMLFormElement, button: HTMLButtonElement): Promise<string> {
  const chosen = actions[button.value];
  if (!chosen) return "";
  const [action, success, usedUp] = chosen;
  const { error } = await action((name) => (form.elements.namedItem(name) as HTMLInputElement).value);
  if (!error && usedUp) {
    query.delete(usedUp);
    history.replaceState(null, "", back());
  }
  await show();
  return error ? (error.message ?? "That did not work. Try again.") : success;
}

async function report(outcome: Promise<string>): Promise<void> {
  say("status", await outcome.catch(() => UNREACHABLE));
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  say("status", "One moment…");
  void report(submit(event.target as HTMLFormElement, event.submitter as HTMLButtonElement));
});

// Enter would press the form's first button, which signs in with a password.
document.querySelector<HTMLInputElement>("[name=code]")?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  document.querySelector<HTMLButtonElement>("[value=useCode]")?.click();
});

await report(show().then(greeting));
