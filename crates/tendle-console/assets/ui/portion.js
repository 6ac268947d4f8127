import { button } from "./button.js";
import { h } from "./dom.js";
import { count } from "./format.js";

/**
 * Shows the first `step` of a list, and more on demand.
 * @param {number} step
 */
export function portion(step) {
  let most = step;
  const showMore = () => {
    most += Math.max(step, 20);
  };
  /**
   * @template Item
   * @param {Item[]} items
   * @param {(shown: Item[]) => import("./dom.js").Child} view
   */
  return (items, view) => [
    view(items.slice(0, most)),
    items.length > most &&
      h(
        "div",
        { class: "more", key: "more" },
        button(`Show more (${count(items.length - most)})`, showMore, { key: "", class: "quiet" }),
      ),
  ];
}
