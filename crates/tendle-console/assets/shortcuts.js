// An element with `data-key` is what that key presses, and one with `data-item` is a stop for j and k.

import { ROUTES } from "./routes.js";
import { ask } from "./ui/dialog.js";
import { h } from "./ui/dom.js";

const KEYS = [
  ["j k", "The next or the previous item"],
  ["y n", "Approve or deny the request that has the focus"],
  ["/", "Filter or search"],
  ["i", "Write an instruction"],
  ["Esc", "Leave a field or a dialog"],
];

export function showShortcuts() {
  const all = [...KEYS, ...ROUTES.map(({ key, title }) => [`g ${key}`, `Go to ${title}`])];
  const rows = all.map(([keys, effect]) => [
    h(
      "dt",
      {},
      keys.split(" ").map((key) => h("kbd", {}, key)),
    ),
    h("dd", {}, effect),
  ]);
  ask({ title: "Shortcuts", body: h("dl", { class: "pairs" }, rows) });
}

/** @type {(from: Element, by: number) => void} */
function step(from, by) {
  /** @type {HTMLElement[]} */
  const items = [...document.querySelectorAll("[data-item]")].filter(
    (it) => it instanceof HTMLElement,
  );
  const at = items.findIndex((it) => it.contains(from));
  const next = at < 0 ? items.find((it) => it.getBoundingClientRect().bottom > 0) : items[at + by];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

/** @type {(event: KeyboardEvent, target: Element) => boolean} Whether the key had a meaning. */
function press({ key, repeat }, target) {
  if (key === "j" || key === "k") step(target, key === "j" ? 1 : -1);
  else if (key === "?") showShortcuts();
  else {
    const scope = key === "y" || key === "n" ? target.closest("[data-item]") : document;
    const element = scope?.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (repeat || !(element instanceof HTMLElement)) return false;
    if (element instanceof HTMLButtonElement) element.click();
    else element.focus();
  }
  return true;
}

/** @param {AbortSignal} signal */
export function listenForShortcuts(signal) {
  let previous = "";
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof Element)) return;
    if (document.querySelector("dialog[open]")) return;
    if (target.matches("input, textarea, select")) {
      if (key === "Escape") document.querySelector("main")?.focus();
      return;
    }
    const route = previous === "g" && ROUTES.find((it) => it.key === key);
    previous = key;
    if (route) location.hash = `#/${route.place}`;
    else if (press(event, target)) event.preventDefault();
  }
  addEventListener("keydown", onkeydown, { signal });
}
