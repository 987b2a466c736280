// SVG charts. Widths are percentages rather than a viewBox, so labels keep their size on a phone.

import { el, svg } from "./dom.js";

/**
 * @typedef {{label: string, count: number, note?: string}} Bar
 * @typedef {{from: string, to: string, total: number, part: number}} Column
 */

const ROW_HEIGHT = 44;
const BAR_HEIGHT = 10;
const PLOT_TOP = 22;
const PLOT_HEIGHT = 120;

/** @param {number} count */
export const number = (count) => count.toLocaleString("en");

/** @param {number} part @param {number} whole */
export const percent = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "");

/** Horizontal bars on one scale. @param {string} title @param {Bar[]} bars @param {"accent" | "good" | "warn" | "bad"} tone */
export function barChart(title, bars, tone) {
  const largest = Math.max(1, ...bars.map((bar) => bar.count));
  const spoken = bars.map((bar) => `${bar.label}: ${number(bar.count)}`).join(", ");
  const rows = bars.map(({ label, count, note }, index) => {
    const shape = { y: 22, height: BAR_HEIGHT, rx: BAR_HEIGHT / 2 };
    // One in a million must still be visible.
    const width = count ? Math.max(1.5, (100 * count) / largest) : 0;
    return svg("g", { transform: `translate(0 ${index * ROW_HEIGHT})` },
      svg("text", { y: 14 }, label),
      svg("text", { x: "100%", y: 14, "text-anchor": "end" },
        svg("tspan", { class: "note" }, note ?? ""),
        svg("tspan", { class: "value", dx: note ? 8 : 0 }, number(count))),
      svg("rect", { ...shape, class: "track", width: "100%" }),
      svg("rect", { ...shape, class: "bar", width: `${width}%` }));
  });
  const height = bars.length * ROW_HEIGHT - BAR_HEIGHT;
  return svg("svg", { class: `chart ${tone}`, height, role: "img", "aria-label": `${title}. ${spoken}` }, ...rows);
}

/** Columns over time, each with a part of it filled in. @param {Column[]} columns @param {string} totalName @param {string} partName */
export function columnChart(columns, totalName, partName) {
  const largest = Math.max(1, ...columns.map((column) => column.total));
  const slot = 100 / columns.length;
  const floor = PLOT_TOP + PLOT_HEIGHT;
  /** @param {number} index @param {number} count @param {string} kind */
  const block = (index, count, kind) => {
    const height = count ? Math.max(2, (PLOT_HEIGHT * count) / largest) : 0;
    return svg("rect", { class: kind, x: `${slot * (index + 0.12)}%`, width: `${slot * 0.76}%`, y: floor - height, height, rx: 2 });
  };
  /** @param {Column} column */
  const describe = ({ from, to, total, part }) => `${from} to ${to}: ${number(total)} ${totalName}, ${number(part)} ${partName}`;
  const spoken = columns.filter((column) => column.total).map(describe).join("; ");
  const plot = svg("svg", { class: "chart accent", height: floor + 24, role: "img", "aria-label": spoken },
    svg("text", { class: "note", y: PLOT_TOP - 7 }, number(largest)),
    ...[PLOT_TOP, floor].map((y) => svg("line", { x2: "100%", y1: y, y2: y })),
    ...columns.map((column, index) =>
      svg("g", {}, svg("title", {}, describe(column)), block(index, column.total, "bar faint"), block(index, column.part, "bar"))),
    svg("text", { class: "note", y: floor + 18 }, columns.at(0)?.from ?? ""),
    svg("text", { class: "note", x: "100%", y: floor + 18, "text-anchor": "end" }, columns.at(-1)?.to ?? ""));
  const legend = el("p", { class: "legend", "aria-hidden": "true" }, el("span", { class: "faint" }, totalName), el("span", {}, partName));
  return el("div", {}, plot, legend);
}
