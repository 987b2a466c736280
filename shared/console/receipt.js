// One receipt: its state at a glance, its story, and the record that the story was made from.

import { isConfined } from "./api.js";
import { badge, code, el, facts, sentences, table, time, words } from "./dom.js";
import { receiptActions } from "./receipt-actions.js";

/** @import { Credential, FeedEvent, Receipt, Refusal, Timeline, User } from "./api.js" */
/** @import { Tone } from "./dom.js" */

/** @type {Record<string, Tone>} */
const TONES = {
  verified: "good", unverified: "warn", suspended: "bad",
  pending: "info", sending: "info", sent: "good", delivered: "good",
  bounced: "bad", complained: "bad", failed: "bad", skipped: "warn",
  live: "info", used: "good", expired: "warn", locked: "bad",
};

/** @param {string} state */
const toneOf = (state) => TONES[state] ?? "plain";

/** @param {User} user */
export const stateBadge = (user) => badge(words(user.state), toneOf(user.state));

/** @param {Receipt} receipt @param {?string} reference set if the search was about this receipt */
export function receiptItem(receipt, reference) {
  const [outcome, tone] = outcomeOf(receipt);
  const lines = receipt.story.map((line, index) => (receipt.referenced_sentences.includes(index) ? el("mark", {}, line) : line));
  return el("li", { class: tone },
    el("article", { class: reference ? "card match" : "card" },
      el("div", { class: "title-row" },
        el("h3", {}, words(receipt.flow), receipt.attempt_number > 0 && ` #${receipt.attempt_number}`),
        badge(outcome, tone),
        credentialBadge("Link", receipt.link),
        credentialBadge("Code", receipt.code),
        receipt.token?.opened_at ? badge("Opened", "good") : null,
        reference && badge("Matches your search", "info"),
        time(receipt.created_at)),
      sentences("story", lines),
      record(receipt, reference),
      receiptActions(receipt)));
}

/** @param {string} name @param {?Credential} credential */
const credentialBadge = (name, credential) => credential && badge(`${name} ${credential.state}`, toneOf(credential.state));

/** @param {Receipt} receipt @returns {[string, Tone]} */
function outcomeOf({ decision, delivery }) {
  if (delivery) return [words(delivery.state), toneOf(delivery.state)];
  if (decision === "invalidated") return ["Revocation", "plain"];
  return [`Not sent: ${words(decision.replace("suppressed_", "")).toLowerCase()}`, "warn"];
}

/** @param {Receipt} receipt @param {?string} reference */
function record(receipt, reference) {
  const tries = (receipt.delivery?.tries ?? []).map((sendTry) =>
    [time(sendTry.at), sendTry.transport, code(sendTry.outcome), code(sendTry.reason), code(sendTry.provider_message_id), sendTry.diagnostic]);
  return el("details", {},
    el("summary", {}, "Full record"),
    facts([
      ["Receipt id", code(receipt.receipt_id)],
      ["Address", receipt.email],
      ["Decision", code(receipt.decision)],
      ["Asked for with the key", receipt.asked_by ?? null],
      ["Scope", code(receipt.scope ?? null)],
      ["Brand", code(receipt.brand ?? null)],
      ["Auth library's user id", code(receipt.external_user_id ?? null)],
      ["Language", code(receipt.language ?? null)],
      ["Link's expiry", receipt.link && time(receipt.link.expires_at)],
      ["Code's expiry", receipt.code && time(receipt.code.expires_at)],
    ]),
    tries.length > 0 && table("Tries to send", ["Time", "Transport", "Outcome", "Reason", "Provider's message id", "The server said"], tries),
    receipt.events.length > 0 && eventTable(receipt.events, reference),
    el("h4", {}, "Rules and facts at the time"),
    el("pre", {}, JSON.stringify(receipt.policy_snapshot, null, 2)));
}

/** @param {FeedEvent[]} events @param {?string} reference */
export function eventTable(events, reference) {
  const rows = events.map((event) => [time(event.created_at), code(event.type), code(event.reason), code(event.correlation_id)]);
  return table("Events", ["Time", "Event", "Reason", "Correlation id"], rows, (row) => reference !== null && events[row]?.correlation_id === reference);
}

/** @param {Refusal[]} refusals @param {?string} reference */
export function refusalTable(refusals, reference) {
  const rows = refusals.map((refusal) =>
    [time(refusal.created_at), words(refusal.flow ?? "unknown"), code(refusal.code), refusal.detail, code(refusal.correlation_id)]);
  const columns = ["Time", "Email", "Error", "Cause", "Correlation id"];
  return table("Refused requests", columns, rows, (row) => refusals[row]?.correlation_id === reference);
}

/** @param {Timeline} story of an address */
export function addressBadge({ library_user: libraryUser }) {
  if (libraryUser) return badge("Auth library's user", "info");
  return isConfined() ? null : badge("Emails with no user", "plain");
}
