// A change in two steps. The second needs a typed reason, so no double tap can get through it.

import { actionForm, el, field } from "./dom.js";

/**
 * @param {{label: string, spoken: string, question: string, answer: string}} wording
 * @param {(reason: string) => Promise<void>} action
 */
export function confirmed({ label, spoken, question, answer }, action) {
  const start = el("button", { type: "button", "aria-label": spoken }, label);
  const cancel = el("button", { type: "button", class: "quiet" }, "Cancel");
  const reason = el("input", { required: "", maxlength: 500, pattern: ".*\\S.*", autocomplete: "off", placeholder: "A ticket's number, or a few words" });
  const form = actionForm("confirm", () => action(reason.value),
    el("p", {}, question), field("Reason", reason), el("button", { class: "primary" }, answer), cancel);
  form.ariaLabel = question;
  const control = el("div", { class: "confirmed" }, start);
  start.addEventListener("click", () => {
    control.replaceChildren(form);
    reason.focus();
  });
  cancel.addEventListener("click", () => {
    control.replaceChildren(start);
    start.focus();
  });
  return control;
}
