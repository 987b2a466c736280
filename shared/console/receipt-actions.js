// Seeing a receipt's email, and sending it again.

import * as api from "./api.js";
import { confirmed } from "./confirm.js";
import { actionButton, badge, el, facts, randomId, words } from "./dom.js";
import { receiptLink } from "./places.js";

/** @import { Receipt } from "./api.js" */

/** What could never work is not offered. For the rest, the server says why not. @param {Receipt} receipt */
export function receiptActions(receipt) {
  if (receipt.finished || receipt.decision === "invalidated") return null;
  const { external, bound } = receipt.policy_snapshot.facts ?? {};
  const canBeResent = !external && !bound && !["step_up", "email_change_undo"].includes(receipt.flow);
  const shown = el("div", { class: "preview" });
  const toggle = actionButton("Preview", async () =>
    shown.replaceChildren(...(shown.hasChildNodes() ? [] : await previewOf(receipt))));
  return el("div", { class: "actions" }, toggle, canBeResent && resendControl(receipt), shown);
}

/** @param {Receipt} receipt */
async function previewOf(receipt) {
  const { subject, text, html } = await api.preview(receipt.receipt_id);
  return [
    facts([["Subject", subject]]),
    el("p", { class: "muted" }, "Today's templates made this. Its link and code are dummies, and its remote images are not loaded."),
    // With no permission in `sandbox`, it runs no script and has no origin.
    el("iframe", { sandbox: "", srcdoc: html, title: "The email", referrerpolicy: "no-referrer" }),
    el("details", {}, el("summary", {}, "Plain text"), el("pre", {}, text)),
  ];
}

/** @param {Receipt} receipt */
function resendControl({ receipt_id: id, email }) {
  // One for every try, in case an answer is lost.
  const idempotencyKey = randomId();
  const wording = { label: "Resend", spoken: "Resend", question: `Send this email to ${email} again?`, answer: "Yes, send it" };
  const control = confirmed(wording, async (reason) => {
    const { decision, receipt_id: newId } = await api.resend(id, reason, idempotencyKey);
    const state = decision === "queued" ? badge("Queued again", "good") : badge(`Not sent: ${words(decision.replace("suppressed_", "")).toLowerCase()}`, "warn");
    const outcome = el("div", { class: "title-row", tabindex: -1 }, state, receiptLink(newId, "Open the new receipt"));
    control.replaceChildren(outcome);
    outcome.focus();
  });
  return control;
}
