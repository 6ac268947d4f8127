// Draws the page at most once a frame, and only when something has changed.

import { paint } from "./dom.js";

/** Longer than it takes to see that a button has moved. */
const SETTLE_MS = 700;

/** @type {() => import("./dom.js").Child} */
let view = () => null;
let isDue = false;
/** @type {WeakMap<Element, number>} */
const settling = new WeakMap();

/** @param {typeof view} next */
export function show(next) {
  view = next;
  draw();
}

export function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    draw();
  });
}

function draw() {
  const [focused, before] = [document.activeElement, places()];
  paint(document.body, view());
  for (const [button, place] of places()) if (before.get(button) !== place) settle(button);
  // An element loses focus when it is moved.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

function places() {
  const buttons = [...document.querySelectorAll("[data-steady]")];
  return new Map(buttons.map((it) => [it, Math.round(it.getBoundingClientRect().top)]));
}

/**
 * A button that has just appeared or moved takes no press, which was meant for what was there.
 * @param {Element} button
 */
function settle(button) {
  clearTimeout(settling.get(button));
  button.setAttribute("aria-disabled", "true");
  settling.set(
    button,
    setTimeout(() => button.removeAttribute("aria-disabled"), SETTLE_MS),
  );
}
