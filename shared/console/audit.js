// Who read or changed what, for an admin.

import * as api from "./api.js";
import { actionForm, code, el, emptyState, facts, field, heading, moreButton, time, words } from "./dom.js";
import { receiptLink, userLink } from "./places.js";

/** @import { AuditEntry } from "./api.js" */

const FILTERS = { key: "Key's name", action: "Action", user_id: "User id" };

/** @param {?string} query the filters, as in a URL @param {(query: string) => void} filter */
export async function auditView(query, filter) {
  const chosen = Object.fromEntries(new URLSearchParams(query ?? ""));
  const inputs = Object.entries(FILTERS).map(([name, label]) => ({ name, label, input: el("input", { value: chosen[name] ?? "", autocomplete: "off", autocapitalize: "none" }) }));
  const apply = () => filter(String(new URLSearchParams(inputs.map(({ name, input }) => [name, input.value.trim()]).filter(([, value]) => value))));
  const filters = { ...chosen, ...(chosen.action && { action: chosen.action.toLowerCase().replaceAll(" ", "_") }) };
  return el("section", {},
    heading("Audit trail"),
    el("p", { class: "muted" }, "Newest first. An actor is whoever the key's holder said that it was."),
    actionForm("filter", apply, ...inputs.map(({ label, input }) => field(label, input)), el("button", {}, "Filter")),
    ...(await entries(filters)));
}

/** @param {Record<string, string>} filters */
async function entries(filters) {
  const first = await api.audit(filters, null);
  if (first.entries.length === 0) return [emptyState("No entries")];
  const list = el("ul", { class: "card rows", "aria-label": "Audit entries" }, ...first.entries.map(row));
  const more = moreButton("Show older", first.next_cursor, async (after) => {
    const page = await api.audit(filters, after);
    list.append(...page.entries.map(row));
    return page.next_cursor;
  });
  return [list, more];
}

/** @param {AuditEntry} entry */
function row(entry) {
  /** @param {string} [id] */
  const receipt = (id) => (id ? receiptLink(id, id) : null);
  return el("li", {},
    el("div", { class: "grows" },
      el("div", { class: "title-row" }, el("strong", {}, words(entry.action)), time(entry.created_at)),
      facts([
        ["Key", entry.key],
        ["Actor", entry.actor],
        ["Reason", entry.reason],
        ["User", entry.user_id ? userLink(entry.user_id, entry.user_id) : null],
        ["Receipt", receipt(entry.receipt_id)],
        ["New receipt", receipt(entry.new_receipt_id)],
        ["Suppression", code(entry.suppression_id ?? null)],
        ["Concerning the key", entry.target_key ?? null],
        ["Brand", code(entry.brand ?? null)],
      ])));
}
