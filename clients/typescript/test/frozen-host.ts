// A host that stops the moment it has answered. Its arguments are an address, and what to do for it.

import { password, site } from "./site.js";

const [email = "", action] = process.argv.slice(2);
const defaults = { holdMs: undefined, deadlineMs: undefined, tryTimeoutMs: undefined, customize: undefined };
const { post, signUp } = site(defaults);
await signUp({ email });
if (action === "password_reset") await post("/request-password-reset", { email });
else await post("/change-password", { currentPassword: password, newPassword: password });
process.kill(process.pid, "SIGSTOP");
