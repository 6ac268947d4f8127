// The detail of a request: a diff in colours, or other text as it is.

import { h } from "../ui/dom.js";
import { exact } from "../ui/text.js";

/** @param {string} detail */
export function classify(detail) {
  const lines = detail.replace(/\n$/, "").split("\n");
  let isDiff = false;
  /** @param {number} at */
  const namesFile = (at) =>
    lines[at]?.startsWith("--- ") &&
    lines[at + 1]?.startsWith("+++ ") &&
    (lines[at + 2] ?? "@@").startsWith("@@");
  return lines.map((text, at) => {
    isDiff ||= namesFile(at);
    if (!isDiff) return { text, form: "code" };
    if (namesFile(at) || namesFile(at - 1) || text.startsWith("@@")) return { text, form: "hunk" };
    return { text, form: { "+": "added", "-": "removed" }[text[0]] ?? "code" };
  });
}

/** @param {ReturnType<typeof classify>} lines */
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

/** @param {ReturnType<typeof classify>} lines */
export const diff = (lines) =>
  h(
    "div",
    { class: "diff", tabindex: 0, role: "group", "aria-label": "Detail" },
    lines.map(({ text, form }) => h("div", { class: form }, exact(text))),
  );
