// Addresses that get no mail, and the way to lift an entry.

import * as api from "./api.js";
import { confirmed } from "./confirm.js";
import { actionForm, announce, badge, el, emptyState, facts, field, heading, moreButton, time, words } from "./dom.js";
import { userLink } from "./places.js";

/** @import { ProviderList, Suppression } from "./api.js" */

const OWN_LISTS = "Mail providers keep suppression lists of their own. If the next email does not arrive, look the address up here and clear those.";

/** @type {Record<string, string>} */
const AT_THE_PROVIDER = {
  cleared: "it is off the provider's own list.",
  not_listed: "it was not on the provider's own list.",
  kept: "the provider keeps its own entry, as some do after a spam complaint. Ask its support.",
  not_allowed: "the key may not change the provider's own list. Remove the address there.",
  failed: "the provider's own list could not be reached. Look the address up, and clear it again.",
  unsupported: "if the provider keeps a suppression list, remove the address there too.",
};

/** @type {Record<string, string>} */
const QUESTIONS = {
  bounce: "Does this mailbox work again?",
  complaint: "Has this person asked for mail again?",
};

/** @param {?string} query @param {(query: string) => void} filter */
export async function suppressionsView(query, filter) {
  return el("section", {},
    heading("Suppressions"),
    el("p", { class: "muted" }, "Mail to these addresses is held back: they bounced for good, marked an email as spam, or were blocked by hand."),
    filterForm(query ?? "", filter),
    ...(query === null ? await wholeList() : [await matching(query)]));
}

/** @param {string} query @param {(query: string) => void} filter */
function filterForm(query, filter) {
  const input = el("input", { value: query, autocomplete: "off", autocapitalize: "none", spellcheck: "false" });
  return actionForm("filter", () => filter(input.value.trim()), field("Look up an address", input), el("button", {}, "Look up"));
}

async function wholeList() {
  const first = await api.suppressions(null);
  if (first.suppressions.length === 0) return [emptyState("No address is suppressed", "Bounces and complaints will appear here.")];
  const list = suppressionList(first.suppressions, "card rows");
  const more = moreButton("Show more", first.next_cursor, async (after) => {
    const page = await api.suppressions(after);
    list.append(...page.suppressions.map((entry) => row(entry)));
    announce(`Showing ${list.childElementCount} suppressions.`);
    return page.next_cursor;
  });
  return [list, more];
}

/** @param {string} query */
async function matching(query) {
  const { email } = await api.search(query);
  if (email === null) return emptyState("That is not a whole address", "The list holds only a hash of each address, so it cannot be searched for a part of one.");
  const entries = await api.suppressionsOf(email);
  return entries.length ? suppressionList(entries, "card rows") : unlisted(email);
}

/** @param {string} email */
function unlisted(email) {
  const state = emptyState(`${email} is not blocked here`, "A provider may still have it on a suppression list of its own.");
  const wording = { label: "Clear the providers' lists", spoken: "Clear the providers' lists", question: "Should mail go to this address again?", answer: "Yes, clear them" };
  const control = confirmed(wording, async (reason) => {
    const outcome = el("div", { tabindex: -1 }, ...told(await api.liftAddress(email, reason)).map((line) => el("p", {}, line)));
    control.replaceWith(outcome);
    outcome.focus();
  });
  return el("div", {}, state, control);
}

/** @param {ProviderList[]} providers */
const told = (providers) => providers.map(({ transport, outcome }) => `Through ${transport}: ${AT_THE_PROVIDER[outcome] ?? outcome}`);

/** @param {Suppression[]} entries @param {string} kind @param {() => Promise<void>} [afterLift] */
export const suppressionList = (entries, kind, afterLift) =>
  el("ul", { class: kind, "aria-label": "Blocked addresses" }, ...entries.map((entry) => row(entry, afterLift)));

/** @param {Suppression} entry @param {() => Promise<void>} [afterLift] */
function row(entry, afterLift) {
  const address = entry.email ?? (entry.reason === "manual" ? "An address that was added by hand" : "An address that is no longer on record");
  const addedBy = entry.actor ? `${entry.actor}, with the key ${entry.added_by}` : entry.added_by;
  const item = el("li", { "data-address": entry.email?.toLowerCase() ?? entry.id },
    el("div", {},
      el("div", { class: "title-row" },
        el("strong", {}, entry.user_id && !afterLift ? userLink(entry.user_id, address) : address),
        badge(`Blocked: ${words(entry.reason).toLowerCase()}`, entry.reason === "complaint" ? "bad" : "warn")),
      facts([["Added by", addedBy], ["Since", time(entry.created_at)], ["Ends", entry.expires_at ? time(entry.expires_at) : "Only when someone lifts it"]])));
  // A block holds for every brand, so a key with one cannot lift it.
  if (api.isConfined()) return item;
  const question = QUESTIONS[entry.reason] ?? "Should mail go to this address again?";
  item.append(confirmed({ label: "Lift", spoken: `Lift the suppression of ${address}`, question, answer: "Yes, lift it" }, async (reason) => {
    const { lifted, remaining, providers } = await lift(entry, reason);
    await afterLift?.();
    // A lift covers every entry of the address, so its other rows are out of date too.
    const twins = item.parentElement?.querySelectorAll(`[data-address="${CSS.escape(item.dataset.address ?? "")}"]`) ?? [];
    for (const twin of twins) if (twin !== item) twin.remove();
    const outcome = outcomeOf(address, lifted, remaining, providers);
    item.replaceChildren(outcome);
    item.after(...remaining.map((newer) => row(newer, afterLift)));
    outcome.focus();
  }));
  return item;
}

/** @param {string} address @param {boolean} lifted @param {Suppression[]} remaining @param {ProviderList[]} providers */
function outcomeOf(address, lifted, remaining, providers) {
  /** @param {Element} state @param {...string} lines */
  const outcome = (state, ...lines) =>
    el("div", { class: "outcome", tabindex: -1 }, el("div", { class: "title-row" }, el("strong", {}, address), state), ...lines.map((line) => el("p", {}, line)));
  if (remaining.length) return outcome(badge("Still blocked", "bad"), "The address has been blocked again since this page was loaded. The newer entry follows.");
  const isHeld = providers.some((list) => ["kept", "not_allowed", "failed"].includes(list.outcome));
  const state = isHeld ? badge("Lifted only here", "warn") : badge("Lifted", "good");
  const lists = providers.length ? told(providers) : [OWN_LISTS];
  if (lifted) return outcome(state, "Nothing is sent again by itself, so resend the email, or have them ask for a new one.", ...lists);
  return outcome(badge("Already gone", "warn"), "This entry had been removed, but the address may have a newer one. Look the address up to be sure.");
}

/** The page may be stale, and nobody should lift an entry that they have not seen. @param {Suppression} entry @param {string} reason */
async function lift(entry, reason) {
  if (entry.email !== null) {
    const present = await api.suppressionsOf(entry.email);
    if (present.length && present.every(({ id }) => id !== entry.id)) return { lifted: false, remaining: present, providers: [] };
    return { lifted: true, remaining: [], providers: await api.liftAddress(entry.email, reason) };
  }
  const lifted = await api.liftSuppression(entry.id, reason).then(() => true, (error) => {
    if (error instanceof api.ApiError && error.status === 404) return false;
    throw error;
  });
  return { lifted, remaining: [], providers: [] };
}
