// Asks for the key, then shows the view that the address bar or the search box names.

import * as api from "./api.js";
import { announce, byId, el, errorNotice, messageOf } from "./dom.js";
import { overviewView } from "./overview.js";
import * as places from "./places.js";
import { addressView, choiceView, forgottenSearchView, placeOf, unmatchedView } from "./search.js";
import { suppressionsView } from "./suppressions.js";
import { timelineView } from "./timeline.js";

const unlockForm = byId("unlock", HTMLFormElement);
const unlockError = byId("unlock-error", HTMLElement);
const keyInput = byId("key", HTMLInputElement);
const queryInput = byId("query", HTMLInputElement);
const sections = byId("sections", HTMLElement);
const forgetButton = byId("forget", HTMLButtonElement);
const workspace = byId("workspace", HTMLElement);
const view = byId("view", HTMLElement);

// Counts navigations, so that a slow answer never replaces a later view.
let turn = 0;

/** @param {() => Promise<HTMLElement>} build */
async function show(build) {
  const mine = ++turn;
  view.ariaBusy = "true";
  const content = await build().catch((error) => el("div", {}, el("h1", { tabindex: "-1" }, "This could not be shown"), errorNotice(error)));
  if (mine !== turn) return;
  view.ariaBusy = null;
  view.replaceChildren(content);
  markSection();
  const title = view.querySelector("h1");
  if (document.activeElement === queryInput) announce(title?.textContent ?? "");
  else title?.focus({ preventScroll: true });
  (view.querySelector("mark") ?? view.querySelector(".match"))?.scrollIntoView({ block: "nearest" });
}

function markSection() {
  const section = location.hash.split("/")[0] || "#overview";
  for (const link of sections.querySelectorAll("a")) link.ariaCurrent = link.hash === section ? "page" : null;
}

function addressedView() {
  queryInput.value = location.hash === "#suppressions" ? "" : (places.rememberedQuery() ?? "");
  return presentView();
}

/** @returns {Promise<HTMLElement>} */
async function presentView() {
  const [section, ...names] = places.current();
  const [name, reference = null] = names;
  const query = places.rememberedQuery();
  if (section === "users" && name) return timelineView({ userId: name }, reference);
  if (section === "addresses" && name) return addressView(name, reference);
  if (section === "references" && name) return unmatchedView(await api.search(name));
  if (section === "matches") return choiceView(names);
  if (section === "search") return query === null ? forgottenSearchView() : searchedView(query, places.replace);
  if (section === "suppressions") return suppressionsView(query, filterSuppressions);
  return overviewView(name);
}

/** @param {string} query @param {typeof places.visit} go */
async function searchedView(query, go) {
  const mine = turn;
  const found = await api.search(query);
  const place = await placeOf(found);
  if (mine !== turn) return view;
  go(place, query);
  return place[0] === "search" ? unmatchedView(found) : presentView();
}

/** @param {string} query */
function filterSuppressions(query) {
  places.visit(["suppressions"], query || null);
  void show(addressedView);
}

/** @param {boolean} unlocked */
function setUnlocked(unlocked) {
  unlockForm.hidden = unlocked;
  for (const element of [workspace, sections, forgetButton]) element.hidden = !unlocked;
  (unlocked ? queryInput : keyInput).focus();
}

function open() {
  setUnlocked(true);
  void show(addressedView);
}

/** @param {string} reason */
function lock(reason) {
  turn += 1;
  api.forgetKey();
  places.forgetQueries();
  view.replaceChildren();
  announce("");
  queryInput.value = "";
  unlockError.textContent = reason;
  setUnlocked(false);
}

unlockForm.addEventListener("submit", async (event) => {
  event.preventDefault();
  unlockError.textContent = "";
  try {
    await api.unlock(keyInput.value.trim());
    keyInput.value = "";
    open();
  } catch (error) {
    unlockError.textContent = messageOf(error);
    keyInput.select();
  }
});

byId("search", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  const query = queryInput.value.trim();
  if (query) void show(() => searchedView(query, places.visit));
});

sections.addEventListener("click", (event) => {
  // Make the link to the present section a refresh.
  if (!(event.target instanceof HTMLAnchorElement) || event.target.hash !== location.hash) return;
  event.preventDefault();
  places.visit(places.current(), null);
  void show(addressedView);
});

forgetButton.addEventListener("click", () => lock(""));
window.addEventListener(api.KEY_REFUSED, () => lock("The key is no longer accepted."));
// Unlike hashchange, this also fires between two searches that share one URL.
window.addEventListener("popstate", () => {
  if (api.hasKey()) void show(addressedView);
});

if (api.hasKey()) open();
else lock("");
