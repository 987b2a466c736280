// Builds the page from nodes and text. Nothing is ever parsed as markup, so what users typed stays text.

/**
 * @typedef {Node | string | null | false} Child
 * @typedef {Record<string, string | number>} Attributes
 * @typedef {"good" | "warn" | "bad" | "info" | "plain"} Tone
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {...Child} children
 */
export const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {...Child} children */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @template {Element} Built @param {Built} element @param {Attributes} attributes @param {Child[]} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children.filter((child) => child !== null && child !== false));
  return element;
}

/** @template {Element} Found @param {string} id @param {new () => Found} kind */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`index.html has no #${id}`);
  return element;
}

/** Tells a screen reader about a change that moves no focus. @param {string} text */
export function announce(text) {
  byId("announcement", HTMLElement).textContent = text;
}

/** @param {string} text */
export const heading = (text) => el("h1", { tabindex: -1 }, text);

/** @param {string} text @param {Tone} tone */
export const badge = (text, tone) => el("span", { class: `badge ${tone}` }, text);

/** @param {?string} text */
export const code = (text) => (text ? el("code", {}, text) : null);

/** @param {string} kind @param {Child[]} lines */
export const sentences = (kind, lines) => el("ul", { class: kind }, ...lines.map((line) => el("li", {}, line)));

/** @param {string} caption @param {string[]} columns @param {Child[][]} rows @param {(row: number) => boolean} isMarked */
export function table(caption, columns, rows, isMarked = () => false) {
  const body = rows.map((cells, row) => el("tr", isMarked(row) ? { class: "marked" } : {}, ...cells.map((cell) => el("td", {}, cell))));
  return el("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": caption },
    el("table", {},
      el("caption", {}, caption),
      el("thead", {}, el("tr", {}, ...columns.map((name) => el("th", { scope: "col" }, name)))),
      el("tbody", {}, ...body)));
}

/** @param {string} title @param {...string} advice */
export const emptyState = (title, ...advice) =>
  el("div", { class: "card empty" }, el("p", {}, el("strong", {}, title)), ...advice.map((line) => el("p", { class: "muted" }, line)));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export const errorNotice = (error) => el("p", { class: "notice", role: "alert" }, messageOf(error));

/** Terms and their values; a term with no value is left out. @param {[string, Child][]} pairs */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return el("dl", { class: "facts" }, ...known.map(([term, value]) => el("div", {}, el("dt", {}, term), el("dd", {}, value))));
}

/** `wrong_code` reads as "Wrong code". @param {string} name */
export const words = (name) => name.replace(/^(smtp|ses|tls)(?=_)|^./, (start) => start.toUpperCase()).replaceAll("_", " ");

/** In UTC, as the server's sentences and logs are; hovering gives local time. @param {string} instant */
export function time(instant) {
  const date = new Date(instant);
  const utc = `${date.toISOString().slice(0, 19).replace("T", " ")} UTC`;
  return el("time", { datetime: instant, title: date.toString() }, utc);
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 60) return `${Math.round(seconds)} s`;
  if (seconds < 3600) return `${Math.round(seconds / 60)} min`;
  return `${Math.round(seconds / 3600)} h`;
}

/**
 * A button that runs one action at a time and shows a failure beside itself.
 * @param {string} label @param {() => Promise<void>} action @param {string} [kind]
 */
export function actionButton(label, action, kind = "") {
  const button = el("button", { type: "button", class: kind }, label);
  const wrapper = el("div", { class: "action" }, button);
  button.addEventListener("click", async () => {
    // Not `disabled`, which would drop the keyboard's focus.
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    wrapper.querySelector(".notice")?.remove();
    await action().catch((error) => wrapper.append(errorNotice(error)));
    button.ariaDisabled = null;
  });
  return wrapper;
}

/** @type {WeakMap<Element, {shown: number, showNext: () => Promise<void>}>} */
const pagers = new WeakMap();

/**
 * The button under a list, for as long as the list has another page.
 * @param {string} label @param {?string} cursor
 * @param {(after: string) => Promise<?string>} appendPage resolves to the next cursor
 */
export function moreButton(label, cursor, appendPage) {
  if (cursor === null) return null;
  /** @type {?string} */
  let after = cursor;
  const pager = {
    shown: 0,
    async showNext() {
      if (after !== null) after = await appendPage(after);
      pager.shown += 1;
      button.hidden = after === null;
    },
  };
  const button = actionButton(label, pager.showNext);
  button.classList.add("more");
  pagers.set(button, pager);
  return button;
}

/** How many further pages a view's list has shown, and the way to the next. @param {Element} view */
export const pagerOf = (view) => pagers.get(view.querySelector(".more") ?? view);

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => el("label", { class: "field" }, el("span", {}, label), control);

/**
 * A form that runs one action at a time and shows a failure below itself.
 * @param {string} kind @param {() => Promise<void> | void} action @param {...Child} children
 */
export function actionForm(kind, action, ...children) {
  const form = el("form", { class: kind, method: "post" }, ...children);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    form.querySelector(".notice")?.remove();
    await Promise.resolve(action()).catch((error) => form.append(errorNotice(error)));
    form.ariaBusy = null;
  });
  return form;
}

/** `crypto.randomUUID` is missing on a page without TLS. */
export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
