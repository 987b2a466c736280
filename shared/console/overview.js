// How mail is doing as a whole: the backlog, the funnel, its speed and what was turned down.

import * as api from "./api.js";
import { barChart, columnChart, number, percent } from "./charts.js";
import { badge, duration, el, heading, table, time, words } from "./dom.js";

/** @import { Bucket, Counts, Funnel, Hour, Stats, Transport } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @typedef {{id: string, label: string, hours: number, hoursPerColumn: number}} Period */

const HOUR_MS = 3_600_000;
/** Retries back off to two minutes, so an email that has waited much longer is stuck. */
const STUCK_SECONDS = 300;

/** @type {[Period, ...Period[]]} */
const PERIODS = [
  { id: "24h", label: "24 hours", hours: 24, hoursPerColumn: 1 },
  { id: "7d", label: "7 days", hours: 168, hoursPerColumn: 6 },
  { id: "30d", label: "30 days", hours: 720, hoursPerColumn: 24 },
  { id: "90d", label: "90 days", hours: 2160, hoursPerColumn: 72 },
];

/** @param {string} [periodId] */
export async function overviewView(periodId) {
  const period = PERIODS.find(({ id }) => id === periodId) ?? PERIODS[0];
  const stats = await api.stats(period.hours);
  const decisions = totals(stats.hours, "decisions");
  const deliveries = totals(stats.hours, "deliveries");
  const unsent = Object.entries(decisions).filter(([name]) => name.startsWith("suppressed_"));
  const refused = Object.entries(totals(stats.hours, "refusals"));
  const lost = Object.entries(deliveries).filter(([name]) => ["bounced", "complained", "failed", "skipped"].includes(name));
  return el("section", {},
    el("div", { class: "title-row spread" }, heading("Overview"), periodLinks(period)),
    !stats.complete && el("p", { class: "caution" }, "The newest events have not been counted yet. Reload in a minute."),
    tiles(stats),
    transports(stats.transports),
    el("div", { class: "panels" },
      funnel(decisions, deliveries, totals(stats.hours, "uses")),
      !api.isConfined() && speed(stats),
      !api.isConfined() && reasons("Reasons for rejection", "Links and codes that were turned down.", Object.entries(totals(stats.hours, "rejections")), "bad"),
      reasons("Held back or undelivered", "Requests stopped by a rule, and trouble with delivery.", [...unsent, ...lost], "warn"),
      refused.length > 0 && reasons("Refused requests", "The application asked for an email, and got an error.", refused, "bad"),
      volume(stats.hours, period),
      stats.flows.length > 0 && breakdown("By flow", "Flow", stats.flows, (name) => words(name ?? "")),
      stats.brands.some(({ name }) => name) && breakdown("By brand", "Brand", stats.brands, (name) => name ?? "No brand")));
}

/** @param {Hour[]} hours @param {"decisions" | "deliveries" | "uses" | "rejections" | "refusals"} kind */
function totals(hours, kind) {
  /** @type {Counts} */
  const sums = {};
  for (const [name, count] of hours.flatMap((hour) => Object.entries(hour[kind] ?? {}))) sums[name] = (sums[name] ?? 0) + count;
  return sums;
}

/** @param {number[]} counts */
const sum = (counts) => counts.reduce((total, count) => total + count, 0);

/** A revocation has a receipt too, but nobody asked for an email. @param {Counts} decisions */
const askedIn = (decisions) => sum(Object.values(decisions)) - (decisions.invalidated ?? 0);

/** @param {Period} current */
function periodLinks(current) {
  const links = PERIODS.map((period) =>
    el("a", { href: `#overview/${period.id}`, "aria-current": String(period === current) }, period.label));
  return el("nav", { class: "periods", "aria-label": "Period" }, ...links);
}

/** @param {Stats} stats */
function tiles({ waiting, oldest_due_seconds: oldest, last_acceptance_at: accepted, last_refusal: refusal }) {
  /** @param {string} name @param {string} value @param {Child} detail @param {string} [tone] */
  const tile = (name, value, detail, tone = "") =>
    el("div", { class: `card ${tone}` }, el("dt", {}, name), el("dd", { class: "figure" }, value), el("dd", { class: "muted" }, detail));
  /** @param {string} instant */
  const ago = (instant) => `${duration(Math.max(0, Date.now() - Date.parse(instant)) / 1000)} ago`;
  const backlog = waiting ? `The oldest has waited ${duration(oldest ?? 0)}` : "Nothing is queued";
  return el("dl", { class: "tiles" },
    tile("Waiting to be sent", number(waiting), backlog, (oldest ?? 0) > STUCK_SECONDS ? "bad" : ""),
    !api.isConfined() && tile("Provider's last acceptance", accepted ? ago(accepted) : "None", accepted && time(accepted)),
    !api.isConfined() && tile("Provider's last refusal", refusal ? ago(refusal.at) : "None", refusal && [refusal.transport, words(refusal.description)].filter(Boolean).join(": ")));
}

/** @param {Transport[]} all */
function transports(all) {
  const rows = all.map(({ name, paused_since: since, reason }) =>
    el("li", {},
      el("div", { class: "title-row" }, el("strong", {}, name), since ? badge("Paused", "bad") : badge("Not paused", "good")),
      since && el("p", { class: "muted" }, "Since ", time(since), reason && `: ${reason}`, ". One email at a time tests it until it works.")));
  return rows.length > 0 && el("ul", { class: "card rows transports", "aria-label": "Transports" }, ...rows);
}

/** @param {string} title @param {string} kind @param {Funnel[]} funnels @param {(name: ?string) => string} label */
function breakdown(title, kind, funnels, label) {
  const steps = /** @type {const} */ (["asked", "queued", "sent", "delivered", "undelivered", "opened", "used"])
    .filter((step) => step !== "opened" || funnels.some(({ opened }) => opened));
  const rows = funnels.map((counts) => [label(counts.name), ...steps.map((step) => number(counts[step]))]);
  return el("div", { class: "card wide breakdown" }, table(title, [kind, ...steps.map(words)], rows));
}

/** @param {string} title @param {string} caption @param {Element | false} chart */
function panel(title, caption, chart) {
  const body = chart || el("p", { class: "nothing" }, "None in this period");
  return el("section", { class: "card" }, el("h2", {}, title), el("p", { class: "muted" }, caption), body);
}

/** @param {Counts} decisions @param {Counts} deliveries @param {Counts} uses */
function funnel(decisions, deliveries, uses) {
  const asked = askedIn(decisions);
  const opened = uses.opened ? { "External link opened": uses.opened } : {};
  const steps = { Asked: asked, Queued: decisions.queued, Sent: deliveries.sent, Delivered: deliveries.delivered, ...opened, Used: uses.consumed };
  const bars = Object.entries(steps).map(([label, count = 0]) => ({ label, count, note: percent(count, asked) }));
  return panel("Funnel", "Delivered counts only what a provider has reported.", barChart("Funnel", bars, "accent"));
}

/** @param {Stats} stats */
function speed(stats) {
  const delivered = stats.time_to_delivery.some((bucket) => bucket.count);
  const buckets = delivered ? stats.time_to_delivery : stats.time_to_send;
  const caption = `From the request until ${delivered ? "the recipient's server took" : "the provider accepted"} the email.`;
  const total = sum(buckets.map((bucket) => bucket.count));
  const bars = buckets.map((bucket, index) =>
    ({ label: bucketLabel(bucket, buckets[index - 1]), count: bucket.count, note: percent(bucket.count, total) }));
  return panel("Time to delivery", caption, total > 0 && barChart("Time to delivery", bars, "good"));
}

/** @param {Bucket} bucket @param {Bucket} [previous] */
function bucketLabel({ up_to_seconds: to }, previous) {
  const from = previous?.up_to_seconds;
  if (to === null) return from ? `Over ${duration(from)}` : "Longer";
  return from ? `${duration(from)} to ${duration(to)}` : `Up to ${duration(to)}`;
}

/** @param {string} title @param {string} caption @param {[string, number][]} counts @param {"warn" | "bad"} tone */
function reasons(title, caption, counts, tone) {
  const bars = counts.map(([name, count]) => ({ label: words(name.replace("suppressed_", "")), count }));
  bars.sort((a, b) => b.count - a.count);
  return panel(title, caption, bars.length > 0 && barChart(title, bars, tone));
}

/** @param {Hour[]} hours @param {Period} period */
function volume(hours, period) {
  const width = period.hoursPerColumn * HOUR_MS;
  // The server's newest hour wins over this computer's clock, which may be behind.
  const newest = Math.max(Math.floor(Date.now() / HOUR_MS) * HOUR_MS, ...hours.map(({ hour }) => Date.parse(hour)));
  const first = newest - (period.hours - 1) * HOUR_MS;
  /** @param {number} instant */
  const label = (instant) => new Date(instant).toISOString().slice(0, 16).replace("T", " ");
  const columns = Array.from({ length: period.hours / period.hoursPerColumn }, (_, index) => {
    const start = first + index * width;
    const within = hours.filter(({ hour }) => Date.parse(hour) >= start && Date.parse(hour) < start + width);
    const decisions = totals(within, "decisions");
    return { from: label(start), to: label(start + width), total: askedIn(decisions), part: decisions.queued ?? 0 };
  });
  const chart = columns.some((column) => column.total) && columnChart(columns, "asked", "queued");
  const section = panel("Requests", `One column per ${period.hoursPerColumn} h, in UTC.`, chart);
  section.classList.add("wide");
  return section;
}
