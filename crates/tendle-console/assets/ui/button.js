import { h } from "./dom.js";
import { redraw } from "./screen.js";
import { complain } from "./toasts.js";

/**
 * It takes no second press while its action runs, and reports a failure.
 * @param {import("./dom.js").Child} label
 * @param {() => unknown} action
 * @param {import("./dom.js").Props} props
 */
export function button(label, action, props = {}) {
  /** @param {{ currentTarget: HTMLElement }} event */
  async function onclick({ currentTarget: self }) {
    // `disabled` would throw the focus away.
    if (self.matches("[aria-disabled], [aria-busy]")) return;
    self.setAttribute("aria-busy", "true");
    try {
      await action();
    } catch (error) {
      complain(error);
    }
    self.removeAttribute("aria-busy");
    redraw();
  }
  const key = typeof label === "string" ? label : undefined;
  return h("button", { type: "button", key, onclick, ...props }, label);
}
