// The address bar and the history. A URL is shared, synced and kept, so it holds ids and never an
// email address. What was typed stays in this tab's storage, and goes when the key does.

import { el } from "./dom.js";

/** @typedef {string[]} Place the segments after the `#` */

const QUERY_ITEM = "counterfoil.query.";

/** @param {Place} place */
export const hashOf = (place) => `#${place.map(encodeURIComponent).join("/")}`;

/** @returns {Place} */
export const current = () => location.hash.slice(1).split("/").map(decodeURIComponent);

/** @param {string} userId @param {string} text */
export const userLink = (userId, text) => el("a", { href: hashOf(["users", userId]) }, text);

/** What was searched for to reach the present history entry. @returns {?string} */
export const rememberedQuery = () => (history.state ? sessionStorage.getItem(QUERY_ITEM + history.state) : null);

/** @param {Place} place @param {?string} query */
export function visit(place, query) {
  const isRepeat = hashOf(place) === location.hash && query === rememberedQuery();
  if (!isRepeat) history.pushState(remember(query), "", hashOf(place));
}

/** @param {Place} place @param {?string} query */
export function replace(place, query) {
  history.replaceState(remember(query), "", hashOf(place));
}

export function forgetQueries() {
  for (const item of Object.keys(sessionStorage)) if (item.startsWith(QUERY_ITEM)) sessionStorage.removeItem(item);
}

/** @param {?string} query */
function remember(query) {
  if (query === null) return null;
  const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  sessionStorage.setItem(QUERY_ITEM + id, query);
  return id;
}
