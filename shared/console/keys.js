// Making and revoking stored keys, for an admin.

import * as api from "./api.js";
import { confirmed } from "./confirm.js";
import { actionForm, badge, code, el, facts, field, heading, moreButton, time, words } from "./dom.js";

/** @import { StoredKey } from "./api.js" */

const ROLES = ["support", "application", "feedback", "metrics", "admin"];

export async function keysView() {
  const first = await api.keys(null);
  const list = el("ul", { class: "card rows", "aria-label": "Stored keys" }, ...first.keys.map(row));
  const more = moreButton("Show more", first.next_cursor, async (after) => {
    const page = await api.keys(after);
    list.append(...page.keys.map(row));
    return page.next_cursor;
  });
  return el("section", {},
    heading("Keys"),
    el("p", { class: "muted" }, "Give each person and program a key of their own. Keys from the settings are not listed here."),
    creation(list), list, more);
}

/** @param {Element} list */
function creation(list) {
  const name = el("input", { required: "", maxlength: 100, autocomplete: "off" });
  const role = el("select", {}, ...ROLES.map((value) => el("option", { value }, words(value))));
  const brand = el("input", { autocomplete: "off", autocapitalize: "none", placeholder: "All" });
  const lastDay = el("input", { type: "date" });
  const made = el("div", { class: "grows", tabindex: -1 });
  const form = actionForm("card filter", async () => {
    const expiry = lastDay.value ? `${lastDay.value}T23:59:59Z` : null;
    const key = await api.createKey({ name: name.value, role: role.value, brand: brand.value.trim() || null, expires_at: expiry });
    form.reset();
    list.prepend(row(key));
    made.replaceChildren(el("p", {}, `Copy the secret of ${key.name} now, since it is not shown again.`), el("pre", {}, key.secret));
    made.focus();
  }, field("Name", name), field("Role", role), field("Brand", brand), field("Last day, in UTC", lastDay), el("button", { class: "primary" }, "Create key"), made);
  return form;
}

/** @param {StoredKey} key */
function row({ id, name, role, brand, created_at: created, expires_at: expires, last_used_at: used }) {
  const hasExpired = expires !== null && Date.parse(expires) <= Date.now();
  const title = el("div", { class: "title-row", tabindex: -1 }, el("strong", {}, name), badge(words(role), "info"), hasExpired && badge("Expired", "warn"));
  const wording = { label: "Revoke", spoken: `Revoke ${name}`, question: "Whoever uses it is locked out within 10 seconds.", answer: "Yes, revoke it" };
  const control = confirmed(wording, async (reason) => {
    await api.revokeKey(id, reason);
    control.remove();
    title.append(badge("Revoked", "bad"));
    title.focus();
  });
  const known = facts([["Brand", code(brand)], ["Created", time(created)], ["Expires", expires && time(expires)], ["Last used", used ? time(used) : "Never"]]);
  return el("li", {}, el("div", {}, title, known), control);
}
