// Any number of lines, of which a few screens are in the page. It stays at the end while it is there.

import { island } from "../../ui/dom.js";
import { lineElement } from "./line.js";

const STEP = 60;
const MOST_DRAWN = 6 * STEP;
/** More are drawn when the edge of those that are drawn is this near. */
const MARGIN_PX = 1200;

export class Scrollback {
  /** @type {Api.Line[]} */
  lines = [];
  isAtEnd = true;
  /** The first of the lines that are drawn. */
  #start = 0;
  #lastTop = 0;
  #watcher = new ResizeObserver(() => this.#pin());

  /**
   * @param {string} label
   * @param {{ nearTop: () => void, moved: () => void }} on `moved`: to the end, or away from it.
   */
  constructor(label, on) {
    this.on = on;
    this.element = island("div", { class: "lines", role: "log", tabindex: 0, "aria-label": label });
    // Scrolling adds lines too, which are no news.
    this.element.ariaLive = "off";
    this.element.onscroll = () => this.#scrolled();
    this.element.onkeydown = (event) => {
      if (event.key !== "End") return;
      event.preventDefault();
      this.toEnd();
    };
    this.#watcher.observe(this.element);
  }

  get #end() {
    return this.#start + this.element.childElementCount;
  }

  /** @param {Api.Line[]} lines */
  reset(lines) {
    this.lines = lines;
    this.toEnd();
  }

  /** @param {Api.Page} page */
  append({ retract, lines }) {
    this.lines.length = Math.max(0, this.lines.length - retract);
    while (this.#end > this.lines.length && this.element.lastChild) this.element.lastChild.remove();
    this.#start = Math.min(this.#start, this.lines.length);
    for (const line of lines) this.lines.push(line);
    if (!this.isAtEnd) this.#fill();
    else if (lines.length > STEP) this.toEnd();
    else {
      this.element.append(...this.#draw(this.#end, this.lines.length));
      this.#dropAbove();
      this.#pin();
    }
  }

  /** @param {Api.Line[]} lines */
  prepend(lines) {
    this.lines = lines.concat(this.lines);
    this.#start += lines.length;
    this.#fill();
  }

  toEnd() {
    this.#start = Math.max(0, this.lines.length - 2 * STEP);
    this.element.replaceChildren(...this.#draw(this.#start, this.lines.length));
    this.#setAtEnd(true);
    this.#pin();
  }

  close() {
    this.#watcher.disconnect();
  }

  /** @type {(from: number, to: number) => HTMLElement[]} */
  #draw = (from, to) => this.lines.slice(from, to).map(lineElement);

  /** @param {boolean} isAtEnd */
  #setAtEnd(isAtEnd) {
    if (isAtEnd === this.isAtEnd) return;
    this.isAtEnd = isAtEnd;
    this.on.moved();
  }

  #pin() {
    if (!this.isAtEnd) return;
    this.element.scrollTop = this.element.scrollHeight;
    this.#lastTop = this.element.scrollTop;
    // With nothing to scroll, no scrolling would ask for more.
    if (this.element.clientHeight && !this.#lastTop) this.#fill();
  }

  #scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    const isAtBottom = scrollHeight - scrollTop - clientHeight < 4;
    if (isAtBottom && this.#end === this.lines.length) this.#setAtEnd(true);
    else if (scrollTop < this.#lastTop) this.#setAtEnd(false);
    if (!this.isAtEnd) this.#fill();
    this.#lastTop = this.element.scrollTop;
  }

  #fill() {
    const box = this.element;
    const below = box.scrollHeight - box.scrollTop - box.clientHeight;
    if (box.scrollTop < MARGIN_PX && this.#start > 0) {
      const from = Math.max(0, this.#start - STEP);
      this.#inPlace(box.firstElementChild, () => box.prepend(...this.#draw(from, this.#start)));
      this.#start = from;
      while (box.childElementCount > MOST_DRAWN) box.lastChild?.remove();
    } else if (below < MARGIN_PX && this.#end < this.lines.length) {
      box.append(...this.#draw(this.#end, this.#end + STEP));
      this.#inPlace(box.lastElementChild, () => this.#dropAbove());
    }
    if (this.#start < MOST_DRAWN) this.on.nearTop();
  }

  #dropAbove() {
    for (; this.element.childElementCount > MOST_DRAWN; this.#start += 1) {
      this.element.firstChild?.remove();
    }
  }

  /** @type {(anchor: Element | null, change: () => void) => void} */
  #inPlace(anchor, change) {
    const top = () => anchor?.getBoundingClientRect().top ?? 0;
    const before = top();
    change();
    // Some browsers have done it by themselves, and without cutting a fling short.
    const shift = top() - before;
    if (Math.abs(shift) >= 1) this.element.scrollTop += shift;
  }
}
