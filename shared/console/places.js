// The address bar and the history. A URL is shared, synced and kept, so it holds ids and never an
// email address. What was typed stays in this tab's storage, and goes when the key does.

import { el, randomId } from "./dom.js";

/**
 * @typedef {string[]} Place the segments after the `#`
 * @typedef {{pages: number, open: number[], top: number}} Position
 * @typedef {{query?: ?string, others?: string[], notes?: string[], position?: Position}} Memory of one history entry
 */

const MEMORY_ITEM = "counterfoil.entry.";

/** @param {Place} place */
export const hashOf = (place) => `#${place.map(encodeURIComponent).join("/")}`;

/** @returns {Place} */
export const current = () => location.hash.slice(1).split("/").map(decodeURIComponent);

/** @param {string} userId @param {string} text */
export const userLink = (userId, text) => el("a", { href: hashOf(["users", userId]) }, text);

/** @param {string} receiptId @param {string} text */
export const receiptLink = (receiptId, text) => el("a", { href: hashOf(["receipts", receiptId]) }, text);

/** @returns {Memory} */
export const recall = () => JSON.parse(sessionStorage.getItem(MEMORY_ITEM + history.state) ?? "{}");

/** @param {Memory} more */
export function remember(more) {
  if (!history.state) history.replaceState(randomId(), "");
  sessionStorage.setItem(MEMORY_ITEM + history.state, JSON.stringify({ ...recall(), ...more }));
}

/** What was searched for to reach the present history entry. */
export const rememberedQuery = () => recall().query ?? null;

/** @param {Place} place @param {?string} query */
export function visit(place, query) {
  const isRepeat = hashOf(place) === location.hash && query === rememberedQuery();
  if (!isRepeat) history.pushState(null, "", hashOf(place));
  replace(place, query);
}

/** @param {Place} place @param {?string} query */
export function replace(place, query) {
  history.replaceState(null, "", hashOf(place));
  remember({ query });
}

export function forgetAll() {
  for (const item of Object.keys(sessionStorage)) if (item.startsWith(MEMORY_ITEM)) sessionStorage.removeItem(item);
}
