// An application that has installed the package. It is compiled and run outside the checkout.

import { Counterfoil } from "@counterfoil/client";
import { Inbox } from "@counterfoil/client/testing";

const url = process.env.TEST_URL ?? "";
const counterfoil = new Counterfoil({ url, apiKey: process.env.TEST_API_KEY, deadlineMs: 60_000 });

const flow = "email_verification";
const receipt = await counterfoil.askForEmail({
  flow,
  user_id: "installed",
  email: "installed@example.com",
  method: "code",
});
const { code } = await new Inbox({ url }).waitForEmail({ receiptId: receipt.receipt_id, timeoutMs: 60_000 });
await counterfoil.redeemToken({ flow, user_id: "installed", code });

// @ts-expect-error A field that the API does not have must not compile.
export const misspelt = () => counterfoil.askForEmail({ flow, emial: "" });
