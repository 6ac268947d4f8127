// What every page is made of.

import { button } from "./button.js";
import { h } from "./dom.js";
import { words } from "./format.js";
import { icon } from "./icons.js";
import { failure, tell } from "./toasts.js";

/** @import { Child } from "./dom.js" */

/** @type {(title: string, about: Child, ...actions: Child[]) => Child} */
export const pageHead = (title, about, ...actions) =>
  h(
    "header",
    { class: "page-head" },
    h("div", {}, h("h1", {}, title), h("p", { class: "faint" }, about)),
    h("div", { class: "actions" }, actions),
  );

/** @type {(title: string, aside: Child, ...content: Child[]) => Child} */
export const section = (title, aside, ...content) =>
  h(
    "section",
    { key: title, "aria-label": title },
    h("header", {}, h("h2", {}, title), h("div", { class: "actions" }, aside)),
    content,
  );

/** @type {(label: string, value: Child, note: Child, tone?: string) => Child} */
export const figure = (label, value, note, tone = "") =>
  h(
    "div",
    { class: `card figure ${tone}`, role: "group", "aria-label": label },
    h("span", { class: "faint" }, label),
    h("strong", {}, value),
    h("div", { class: "faint" }, note),
  );

/** @type {(word: string, tone?: string) => Child} */
export const badge = (word, tone = "") => h("span", { class: `badge ${tone}` }, words(word));

/** @param {string} text */
export function copyable(text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => tell("Copied."));
  // Browsers have a clipboard only on https and localhost.
  return h(
    "div",
    { class: "copyable" },
    h("code", {}, text),
    navigator.clipboard && button("Copy", copy, { class: "quiet" }),
  );
}

/** @type {(name: import("./icons.js").Icon, title: string, ...advice: Child[]) => Child} */
export const empty = (name, title, ...advice) =>
  h("div", { class: "card empty", key: title }, icon(name), h("h2", {}, title), advice);

/**
 * Nothing while it loads, since that takes less than a spinner would.
 * @template T
 * @param {import("../link/resource.js").Resource<T>} resource
 * @param {(value: T) => Child} view
 */
export const loaded = ({ value, error, isAway, reload }, view) => [
  error &&
    h(
      "div",
      { class: "card notice bad", key: "failure", role: "alert" },
      failure(error),
      button("Try again", reload),
    ),
  value === undefined
    ? isAway && h("p", { class: "blank" }, "This loads when the console reconnects.")
    : view(value),
];

/**
 * A heading that starts with `#` is of a column of figures.
 * @type {(headings: string[], rows: { key: unknown, cells: Child[] }[]) => Child}
 */
export function table(headings, rows) {
  const columns = headings.map((it) => ({
    "data-label": it.replace("#", ""),
    class: it.startsWith("#") ? "number" : undefined,
  }));
  const head = columns.map((it) => h(it["data-label"] ? "th" : "td", it, it["data-label"]));
  const body = rows.map(({ key, cells }) =>
    h(
      "tr",
      { key },
      cells.map((cell, index) => h("td", columns[index], cell)),
    ),
  );
  return h(
    "div",
    { class: "card table" },
    h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)),
  );
}

/**
 * @template {string} Value
 * @param {string} label
 * @param {Record<Value, string>} options
 * @param {Value} chosen
 * @param {(value: Value) => void} choose
 */
export const choice = (label, options, chosen, choose) =>
  h(
    "div",
    { class: "choice", role: "group", "aria-label": label },
    /** @type {Value[]} */ (Object.keys(options)).map((value) =>
      button(options[value], () => choose(value), {
        key: value,
        "aria-pressed": String(value === chosen),
      }),
    ),
  );
