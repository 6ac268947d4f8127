// The detail of a request: a diff in colours, or other text as it is.

import { h } from "../ui/dom.js";
import { exact } from "../ui/text.js";

/** @param {Api.Approval} approval */
export const linesOf = ({ detail, forms = [] }) =>
  detail
    .replace(/\n$/, "")
    .split("\n")
    .map((text, at) => ({ text, form: forms[at] ?? "code" }));

/** @param {ReturnType<typeof linesOf>} lines */
export function tally(lines) {
  const [added, removed] = ["added", "removed"].map(
    (form) => lines.filter((it) => it.form === form).length,
  );
  return (
    added + removed > 0 && [
      h("span", { class: "good-text" }, ` +${added}`),
      h("span", { class: "bad-text" }, ` −${removed}`),
    ]
  );
}

/** @param {ReturnType<typeof linesOf>} lines */
export const diff = (lines) =>
  h(
    "div",
    { class: "diff", tabindex: 0, role: "group", "aria-label": "Detail" },
    lines.map(({ text, form }) => h("div", { class: form }, exact(text))),
  );
