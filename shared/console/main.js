// Asks for the key, then shows the view that the address bar or the search box names.

import * as api from "./api.js";
import { auditView } from "./audit.js";
import { announce, byId, el, errorNotice, messageOf, pagerOf } from "./dom.js";
import { domainsView, placeOfDomain } from "./domains.js";
import { keysView } from "./keys.js";
import { overviewView } from "./overview.js";
import * as places from "./places.js";
import { addressView, choiceView, forgottenSearchView, otherMatches, placeOf, unmatchedView } from "./search.js";
import { suppressionsView } from "./suppressions.js";
import { timelineView } from "./timeline.js";

const unlockForm = byId("unlock", HTMLFormElement);
const unlockError = byId("unlock-error", HTMLElement);
const keyInput = byId("key", HTMLInputElement);
const queryInput = byId("query", HTMLInputElement);
const sections = byId("sections", HTMLElement);
const forgetButton = byId("forget", HTMLButtonElement);
const who = byId("who", HTMLElement);
const workspace = byId("workspace", HTMLElement);
const view = byId("view", HTMLElement);

// Counts navigations, so that a slow answer never replaces a later view.
let turn = 0;
// While a view is being replaced, its scrolling says nothing about the reader.
let isSettled = false;

/** @param {() => Promise<HTMLElement>} build */
async function show(build) {
  const mine = ++turn;
  isSettled = false;
  view.ariaBusy = "true";
  const content = await build().catch((error) => el("div", {}, el("h1", { tabindex: "-1" }, "This could not be shown"), errorNotice(error)));
  if (mine !== turn) return;
  const { others = [], notes = [], position } = places.recall();
  // The list is read afresh, since a kept copy could show a block that has been lifted.
  for (let page = 0; page < (position?.pages ?? 0) && mine === turn; page++) await pagerOf(content)?.showNext().catch(() => {});
  if (mine !== turn) return;
  view.ariaBusy = null;
  view.replaceChildren(...otherMatches(others, notes, search), content);
  markSection();
  const title = view.querySelector("h1");
  if (document.activeElement === queryInput) announce(title?.textContent ?? "");
  else title?.focus({ preventScroll: true });
  view.querySelectorAll("article > details").forEach((details, index) => details.toggleAttribute("open", position?.open.includes(index) ?? false));
  scrollTo(0, position?.top ?? 0);
  if (!position) (view.querySelector("mark") ?? view.querySelector(".match"))?.scrollIntoView({ block: "nearest" });
  isSettled = true;
}

function notePosition() {
  if (!isSettled) return;
  const unfolded = [...view.querySelectorAll("article > details")].flatMap((details, index) => (details.hasAttribute("open") ? [index] : []));
  places.remember({ position: { pages: pagerOf(view)?.shown ?? 0, open: unfolded, top: scrollY } });
}

/** @param {string} query */
function search(query) {
  queryInput.value = query;
  void show(() => searchedView(query, places.visit));
}

function markSection() {
  const section = location.hash.split("/")[0] || "#overview";
  for (const link of sections.querySelectorAll("a")) link.ariaCurrent = link.hash === section ? "page" : null;
}

function addressedView() {
  queryInput.value = ["#suppressions", "#audit"].includes(location.hash) ? "" : (places.rememberedQuery() ?? "");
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
  if (section === "receipts" && name) return searchedView(name, places.replace);
  if (section === "matches") return choiceView(names);
  if (section === "search") return query === null ? forgottenSearchView() : searchedView(query, places.replace);
  if (section === "suppressions") return suppressionsView(query, filter);
  if (section === "domains") return domainsView(name);
  if (section === "keys") return keysView();
  if (section === "audit") return auditView(query, filter);
  return overviewView(name);
}

/** @param {string} query @param {typeof places.visit} go */
async function searchedView(query, go) {
  const mine = turn;
  const found = await api.search(query);
  const [best = found, ...rest] = found.matches;
  const isDomain = best === found && found.refusals.length === 0 && /^@?[\p{L}\d-]+(\.[\p{L}\d-]+)*\.\p{L}+$/u.test(query);
  const place = isDomain ? placeOfDomain(query) : await placeOf(best);
  if (mine !== turn) return view;
  go(place, query);
  if (best !== found) places.remember({ others: rest.map((it) => it.email ?? it.reference ?? it.user_ids[0] ?? it.addresses[0] ?? ""), notes: found.notes });
  return place[0] === "search" ? unmatchedView({ ...found, ...best }) : presentView();
}

/** Narrows the present section's list. @param {string} query */
function filter(query) {
  places.visit(places.current(), query || null);
  void show(addressedView);
}

/** @param {boolean} unlocked */
function setUnlocked(unlocked) {
  unlockForm.hidden = unlocked;
  for (const element of [workspace, sections, who]) element.hidden = !unlocked;
  forgetButton.hidden = api.keptKey() === null;
  (unlocked ? queryInput : keyInput).focus();
}

/** @param {?string} secret null if a proxy adds the key */
async function open(secret) {
  const { key, actor, only_send_to: isStaging } = await api.unlock(secret);
  byId("staging", HTMLElement).hidden = !isStaging;
  who.textContent = [actor ?? key.name, key.brand].filter(Boolean).join(" · ");
  for (const link of sections.querySelectorAll("a")) {
    link.hidden = link.hash === "#suppressions" ? api.isConfined() : link.classList.contains("admin") && key.role !== "admin";
  }
  setUnlocked(true);
  void show(addressedView);
}

/** @param {string} reason */
function lock(reason) {
  turn += 1;
  isSettled = false;
  api.forgetKey();
  places.forgetAll();
  view.replaceChildren();
  announce("");
  queryInput.value = "";
  unlockError.textContent = reason;
  setUnlocked(false);
}

async function start() {
  const kept = api.keptKey();
  if (kept === null) lock("");
  await open(kept).catch((error) => kept !== null && lock(messageOf(error)));
}

unlockForm.addEventListener("submit", async (event) => {
  event.preventDefault();
  unlockError.textContent = "";
  try {
    await open(keyInput.value.trim());
    keyInput.value = "";
  } catch (error) {
    unlockError.textContent = messageOf(error);
    keyInput.select();
  }
});

byId("search", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  const query = queryInput.value.trim();
  if (query) search(query);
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
  if (api.isUnlocked()) void show(addressedView);
});

history.scrollRestoration = "manual";
for (const moment of ["scroll", "click", "submit"]) window.addEventListener(moment, notePosition, { capture: true, passive: true });

void start();
