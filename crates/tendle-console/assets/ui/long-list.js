// A list of any length, of which only the rows near the screen are in the page.

import { h } from "./dom.js";
import { redraw } from "./screen.js";

/** The window moves in steps of this many rows, so most scrolling draws nothing. */
const STEP = 8;

/** @param {string} label */
export function longList(label) {
  let first = 0;
  let shown = 6 * STEP;

  function measure() {
    const list = document.querySelector(".long-list");
    const height = list?.firstElementChild?.getBoundingClientRect().height;
    if (!list || !height) return;
    const top = -list.getBoundingClientRect().top / height;
    const from = Math.max(0, Math.floor(top / STEP) - 1) * STEP;
    const rows = Math.ceil(innerHeight / height) + 3 * STEP;
    if (from === first && rows === shown) return;
    [first, shown] = [from, rows];
    redraw();
  }

  /**
   * @template {{ id: string }} Item
   * @param {Item[]} items
   * @param {(item: Item) => import("./dom.js").Child} row
   */
  function view(items, row) {
    // What is above the list may have grown or shrunk.
    queueMicrotask(measure);
    const start = Math.max(0, Math.min(first, items.length - shown));
    const rows = items.slice(start, start + shown).map((item, index) => {
      const place = { "aria-posinset": start + index + 1, "aria-setsize": items.length };
      return h("li", { key: item.id, unless: item, ...place }, () => row(item));
    });
    const extent = { "--above": start, "--rows": items.length };
    return h("ul", { class: "long-list", "aria-label": label, ...extent }, rows);
  }

  return { view, measure };
}
