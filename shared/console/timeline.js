// The story of one user, or of the emails to one address that have no user.

import * as api from "./api.js";
import { announce, code, el, emptyState, facts, heading, moreButton, sentences, time } from "./dom.js";
import { placeOfDomain } from "./domains.js";
import { hashOf } from "./places.js";
import { addressBadge, receiptItem, refusalTable, stateBadge } from "./receipt.js";
import { suppressionList } from "./suppressions.js";

/** @import { Receipt, Subject, Timeline, User } from "./api.js" */

/** @param {Subject} subject @param {?string} reference a receipt or correlation id to point out */
export async function timelineView(subject, reference) {
  const story = await api.timeline(subject, null, reference);
  const referenced = new Set(story.referenced.map((receipt) => receipt.receipt_id));
  const onFirstPage = new Set(story.receipts.map((receipt) => receipt.receipt_id));
  const farBack = story.referenced.filter((receipt) => !onFirstPage.has(receipt.receipt_id));
  /** @param {Receipt} receipt */
  const item = (receipt) => receiptItem(receipt, referenced.has(receipt.receipt_id) ? reference : null);

  const list = el("ol", { class: "timeline" }, ...story.receipts.map(item));
  const older = moreButton("Show older", story.next_cursor, async (after) => {
    const page = await api.timeline(subject, after, reference);
    list.append(...page.receipts.map(item));
    announce(`Showing ${list.childElementCount} receipts.`);
    return page.next_cursor;
  });
  return el("section", {},
    subjectCard(subject, story),
    story.refusals.length > 0 && el("div", { class: "card refusals" }, refusalTable(story.refusals, reference)),
    farBack.length > 0 && el("h2", { class: "section-title" }, "What you searched for, from further back"),
    farBack.length > 0 && el("ol", { class: "timeline" }, ...farBack.map(item)),
    el("h2", { class: "section-title" }, "Receipts, newest first"),
    story.receipts.length ? list : emptyState("No receipts", story.refusals.length ? "Every request on record was refused." : "No email was asked for, or its receipt is past the retention period."),
    older);
}

/** @param {Subject} subject @param {Timeline} story */
function subjectCard(subject, story) {
  const { user, summary, suppressions, library_user: libraryUser } = story;
  const told = el("div", {}, sentences("summary", summary));
  const retell = async () => told.replaceChildren(sentences("summary", (await api.timeline(subject)).summary));
  const title = "email" in subject ? subject.email : (user?.email ?? "");
  return el("div", { class: "card user" },
    el("div", { class: "title-row" }, heading(title), user ? stateBadge(user) : addressBadge(story)),
    user ? userFacts(user) : libraryUser && facts([["Auth library's user id", code(libraryUser.external_user_ids.join(", "))]]),
    suppressions.length > 0 && suppressionList(suppressions, "rows blocks", retell),
    told,
    el("p", { class: "aside" }, el("a", { href: hashOf(placeOfDomain(title)) }, "Is there trouble with others at this domain?")));
}

/** @param {User} user */
const userFacts = (user) =>
  facts([
    ["User id", code(user.user_id)],
    ["Created", time(user.created_at)],
    ["Verified", user.verified_at && time(user.verified_at)],
    ["Changing to", user.pending_email],
  ]);
