// "Nobody at our company gets your mail."

import * as api from "./api.js";
import { actionForm, badge, code, el, emptyState, field, heading, time, words } from "./dom.js";
import { hashOf, receiptLink } from "./places.js";

/** @import { Receipt } from "./api.js" */

/** @param {string} addressOrDomain */
export const placeOfDomain = (addressOrDomain) => ["domains", addressOrDomain.split("@").at(-1)?.trim() ?? ""];

/** @param {string} [domain] */
export async function domainsView(domain) {
  const input = el("input", { value: domain ?? "", required: "", autocomplete: "off", autocapitalize: "none", spellcheck: "false" });
  const lookUp = () => {
    location.hash = hashOf(placeOfDomain(input.value));
  };
  return el("section", {},
    heading("Domains"),
    el("p", { class: "muted" }, "The newest emails to one domain that are put off, have failed or have bounced, with what its server said."),
    actionForm("filter", lookUp, field("Domain", input), el("button", {}, "Look up")),
    domain ? await troubleAt(domain) : null);
}

/** @param {string} domain */
async function troubleAt(domain) {
  const { receipts } = await api.troubleAt(domain);
  if (receipts.length === 0) {
    return emptyState(`No trouble is on record for ${domain}`, "Its server may take our mail and then hold it in a quarantine, which only its own staff can see.");
  }
  return el("ul", { class: "card rows", "aria-label": "Emails in trouble" }, ...receipts.map(row));
}

/** @param {Receipt} receipt */
function row({ receipt_id: id, email, flow, created_at: at, delivery }) {
  const isOver = delivery?.state === "bounced" || delivery?.state === "failed";
  return el("li", {},
    el("div", { class: "grows" },
      el("div", { class: "title-row" }, receiptLink(id, email), isOver ? badge(words(delivery.state), "bad") : badge("Put off", "warn"), words(flow), time(at)),
      el("p", {}, delivery?.diagnostic ? el("q", {}, delivery.diagnostic) : code(delivery?.reason ?? null))));
}
