// One page of an autopilot's records at a time, the newest first.

import { get } from "../../link/api.js";
import { about, resource } from "../../link/resource.js";
import { loaded, section } from "../../ui/blocks.js";
import { button } from "../../ui/button.js";
import { h } from "../../ui/dom.js";

/** @import { Child } from "../../ui/dom.js" */

const PAGE = "10";
const REST_MS = 100;

/** @param {string} path */
export function history(path) {
  /** @type {number[]} Where each page after the first ends. */
  const trail = [];
  /** @type {import("../../link/resource.js").Resource<{ items: any[], next: number | null }>} */
  const page = resource(
    () => get(path, { limit: PAGE, ...(trail.length ? { before: `${trail.at(-1)}` } : {}) }),
    about("autopilot"),
    REST_MS,
  );

  /** @param {number} [before] */
  function turnTo(before) {
    if (before === undefined) trail.pop();
    else trail.push(before);
    return page.reload();
  }

  /** @type {(title: string, ifNone: string, item: (record: any) => Child) => Child} */
  function view(title, ifNone, item) {
    const next = page.value?.next ?? undefined;
    /** @param {{ number: number }} record */
    const row = (record) => h("li", { key: record.number }, item(record));
    return section(
      title,
      [
        trail.length > 0 && button("Newer", () => turnTo(), { class: "quiet" }),
        next !== undefined && button("Older", () => turnTo(next), { class: "quiet" }),
      ],
      loaded(page, ({ items }) =>
        items.length
          ? h("ul", { class: "card items" }, items.map(row))
          : h("p", { class: "card blank" }, ifNone),
      ),
    );
  }

  return { view, hear: page.hear };
}
