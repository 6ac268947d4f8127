// What became of an action. Good news goes by itself, and a failure stays until it is dismissed.

import { asFailure } from "../link/api.js";
import { build, h, island } from "./dom.js";
import { prose, sentence } from "./text.js";

const MOST = 3;
const LINGER_MS = 5000;

export const toasts = island("div", { class: "toasts", "aria-live": "polite" });

/** @param {{ message: string, hint: string }} cause */
export const failure = ({ message, hint }) =>
  h(
    "div",
    { class: "failure" },
    h("p", {}, sentence(message)),
    hint && h("p", { class: "faint" }, prose(sentence(hint))),
  );

/** @param {import("./dom.js").Shape} shape */
function add(shape) {
  if (toasts.childElementCount >= MOST) toasts.firstElementChild?.remove();
  return toasts.appendChild(build(shape));
}

/** @param {string} news */
export function tell(news) {
  const toast = add(h("div", { class: "card toast" }, news));
  setTimeout(() => toast.remove(), LINGER_MS);
}

/** @param {unknown} error */
export function complain(error) {
  const toast = add(
    h(
      "div",
      { class: "card toast bad", role: "alert" },
      failure(asFailure(error)),
      h("button", { type: "button", class: "quiet", onclick: () => toast.remove() }, "Dismiss"),
    ),
  );
}
