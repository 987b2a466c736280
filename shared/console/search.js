// Where a search leads, and what it shows when it finds nobody or several.

import * as api from "./api.js";
import { code, el, emptyState, heading, sentences } from "./dom.js";
import { hashOf } from "./places.js";
import { addressBadge, eventTable, refusalTable, stateBadge } from "./receipt.js";
import { suppressionList } from "./suppressions.js";
import { timelineView } from "./timeline.js";

/** @import { Found, Match } from "./api.js" */
/** @import { Place } from "./places.js" */

/** @param {Match} found @returns {Promise<Place>} */
export async function placeOf(found) {
  const marked = found.reference === null ? [] : [found.reference];
  const places = [...found.user_ids.map((userId) => ["users", userId]), ...(await placesOfAddresses(found))];
  const [first, second] = places;
  if (second) return ["matches", ...places.flat(), ...marked];
  if (first) return [...first, ...marked];
  return marked.length ? ["references", ...marked] : ["search"];
}

/** In a URL, one of an address's receipts stands for the address. @param {Match} found */
async function placesOfAddresses({ addresses, user_ids: [userId] }) {
  const user = addresses.length && userId !== undefined ? await api.user(userId) : null;
  // The emails to a verified address are in its user's timeline already.
  const apart = addresses.filter((email) => !(user?.verified_at && user.email.toLowerCase() === email));
  const timelines = await Promise.all(apart.map((email) => api.timeline({ email })));
  return timelines.flatMap(({ receipts: [newest] }) => (newest ? [["addresses", newest.receipt_id]] : []));
}

/** @param {string} receiptId */
const addressOf = async (receiptId) => (await api.search(receiptId)).addresses[0];

/** @param {string} receiptId @param {?string} reference */
export async function addressView(receiptId, reference) {
  const email = await addressOf(receiptId);
  if (email !== undefined) return timelineView({ email }, reference);
  return nothingFound("This link's receipt is gone", ["It was erased, or is past the retention period. Search for the address instead."]);
}

/** @param {string[]} names pairs of a section and an id, and perhaps a reference after them */
export async function choiceView(names) {
  const marked = names.length % 2 ? names.slice(-1) : [];
  const places = Array.from({ length: Math.floor(names.length / 2) }, (_, pair) => names.slice(2 * pair, 2 * pair + 2));
  const rows = await Promise.all(places.map((place) => choice([...place, ...marked])));
  const title = places.every(([section]) => section === "users") ? `${rows.length} users match` : `${rows.length} matches`;
  const why = marked.length ? "That request concerned each of them." : "Each of them has this address, had it or asked for it.";
  return el("section", {}, heading(title), el("p", { class: "muted" }, why), el("ul", { class: "card rows" }, ...rows));
}

/** @param {Place} place */
async function choice(place) {
  const [section, id = ""] = place;
  /** @param {string} email @param {?Element} state */
  const title = (email, state) => el("div", { class: "title-row" }, el("a", { href: hashOf(place) }, email), state);
  if (section === "users") {
    const user = await api.user(id).catch(unlessMissing);
    return el("li", {}, user ? title(user.email, stateBadge(user)) : "A user who has been erased", code(id));
  }
  const email = await addressOf(id);
  return el("li", {}, email ? title(email, addressBadge(await api.timeline({ email }))) : "An address that is no longer on record");
}

/** @param {unknown} error */
function unlessMissing(error) {
  if (error instanceof api.ApiError && error.status === 404) return null;
  throw error;
}

/** What can be known when no user and no receipt matches. @param {Found} found */
export async function unmatchedView({ addresses: [address], refusals, email, reference, notes }) {
  // Without a receipt, nothing can stand for the address in a URL.
  if (address !== undefined) return timelineView({ email: address }, reference);
  if (refusals.length > 0) {
    return el("section", {}, heading("Refused requests"), el("div", { class: "card" }, sentences("notes", notes), refusalTable(refusals, reference)));
  }
  if (reference !== null) {
    const { events } = api.isConfined() ? { events: [] } : await api.eventsOf(reference);
    return el("section", {},
      heading(events.length ? "A request with no user" : "No record of this reference"),
      el("div", { class: "card" }, sentences("notes", notes), events.length > 0 && eventTable(events, null)));
  }
  const blocks = email === null || api.isConfined() ? [] : await api.suppressionsOf(email);
  if (blocks.length === 0) return nothingFound("No user, receipt or request matches", notes);
  return el("section", {},
    heading("No user, but the address is blocked"),
    el("div", { class: "card" }, sentences("notes", notes), suppressionList(blocks, "rows blocks")));
}

/**
 * What else the pasted text held, above the view of its surest match.
 * @param {string[]} others @param {string[]} notes @param {(query: string) => void} search
 */
export function otherMatches(others, notes, search) {
  if (others.length + notes.length === 0) return [];
  const buttons = others.map((other) => el("button", { type: "button" }, other));
  for (const button of buttons) button.addEventListener("click", () => search(button.textContent ?? ""));
  return [el("aside", { class: "card others", "aria-label": "Also in what you pasted" },
    buttons.length > 0 && el("div", { class: "title-row" }, el("strong", {}, "This also matches"), ...buttons),
    notes.length > 0 && sentences("notes", notes))];
}

export const forgottenSearchView = () =>
  el("section", {}, heading("Search again"), emptyState("This search matched nobody", "What was searched for is kept out of the link, since it may be an email address."));

/** @param {string} title @param {string[]} advice */
const nothingFound = (title, advice) => el("section", {}, heading("Nothing found"), emptyState(title, ...advice));
