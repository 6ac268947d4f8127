// What became of an action. It goes by itself, and a failure also with the page that it was about.

import { asFailure } from "../link/api.js";
import { build, h, island } from "./dom.js";
import { prose, sentence } from "./text.js";

const MOST = 3;
const LINGER_MS = 5000;
const FAILURE_LINGER_MS = 20_000;

export const toasts = island("div", { class: "toasts", "aria-live": "polite" });

/** @param {{ message: string, hint: string }} cause */
export const failure = ({ message, hint }) =>
  h(
    "div",
    { class: "failure" },
    h("p", {}, sentence(message)),
    hint && h("p", { class: "faint" }, prose(sentence(hint))),
  );

/** @type {(lingerMs: number, shape: import("./dom.js").Shape) => HTMLElement} */
function add(lingerMs, shape) {
  if (toasts.childElementCount >= MOST) toasts.firstElementChild?.remove();
  const toast = toasts.appendChild(build(shape));
  setTimeout(() => toast.remove(), lingerMs);
  return toast;
}

export function dismissFailures() {
  for (const toast of toasts.querySelectorAll(".bad")) toast.remove();
}

/** @param {string} news */
export function tell(news) {
  add(LINGER_MS, h("div", { class: "card toast" }, news));
}

/** @param {unknown} error */
export function complain(error) {
  const toast = add(
    FAILURE_LINGER_MS,
    h(
      "div",
      { class: "card toast bad", role: "alert" },
      failure(asFailure(error)),
      h("button", { type: "button", class: "quiet", onclick: () => toast.remove() }, "Dismiss"),
    ),
  );
}
