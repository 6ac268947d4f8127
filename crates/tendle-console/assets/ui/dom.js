// Describes elements, and brings the page into line with a description. Elements that stay are
// kept, and with them focus, selection and typed text. A string only ever becomes a text node.

import { spellControls } from "./unseen.js";

/**
 * `on…` are handlers, `--…` CSS variables and the rest attributes, but for two: an element is only
 * reused for the same `key`, and its children are left alone while `unless` stays the same.
 * @typedef {Record<string, unknown>} Props
 * @typedef {{ tag: string, props: Props, children: Child[] }} Shape
 * @typedef {Shape | Element | string | number | boolean | null | undefined | Children | Later} Child
 * @typedef {Child[]} Children
 * @typedef {() => Child} Later
 */

const SVG = "http://www.w3.org/2000/svg";
/** @type {WeakMap<Node, Props>} */
const given = new WeakMap();

/** @type {(tag: string, props?: Props, ...children: Child[]) => Shape} */
export const h = (tag, props = {}, ...children) => ({ tag, props, children });

/** @type {(child: Child, into: (Shape | Element | string)[]) => typeof into} */
function flatten(child, into) {
  if (Array.isArray(child)) for (const each of child) flatten(each, into);
  else if (typeof child === "function") flatten(child(), into);
  else if (typeof child === "number") into.push(String(child));
  else if (child && child !== true) into.push(child);
  return into;
}

/** @type {(element: HTMLElement, name: string, value: unknown) => void} */
function set(element, name, value) {
  if (name === "key" || name === "unless") return;
  if (name.startsWith("on")) Reflect.set(element, name, value || null);
  else if (name.startsWith("--")) element.style.setProperty(name, String(value ?? ""));
  else if (value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : String(value));
}

/** @type {(element: HTMLElement, shape: Shape) => HTMLElement} */
function update(element, { props, children }) {
  const old = given.get(element) ?? {};
  for (const name in old) if (!(name in props)) set(element, name, undefined);
  for (const name in props) if (props[name] !== old[name]) set(element, name, props[name]);
  given.set(element, props);
  if (props.unless === undefined || props.unless !== old.unless) paint(element, children);
  return element;
}

/** @type {(shape: Shape, parent?: Element) => HTMLElement} */
export function build(shape, parent) {
  const isDrawing = shape.tag === "svg" || parent?.namespaceURI === SVG;
  const element = isDrawing
    ? document.createElementNS(SVG, shape.tag)
    : document.createElement(shape.tag);
  return update(/** @type {HTMLElement} */ (element), shape);
}

/** @type {(tag: string, props: Props) => string} */
const slotOf = (tag, props) => `${tag} ${props.key ?? ""}`;

/** @type {(parent: Element, content: Child) => void} */
export function paint(parent, content) {
  /** @type {Map<string, Node[]>} */
  const spare = new Map();
  for (let node = parent.lastChild; node; node = node.previousSibling) {
    const props = given.get(node);
    const slot = node instanceof Element ? props && slotOf(node.localName, props) : "text";
    if (slot) spare.get(slot)?.push(node) ?? spare.set(slot, [node]);
  }
  const wanted = flatten(content, []).map((child) => {
    if (child instanceof Element) return child;
    if (typeof child === "string") {
      const [node, text] = [spare.get("text")?.pop() ?? new Text(), spellControls(child)];
      if (node.textContent !== text) node.textContent = text;
      return node;
    }
    const old = spare.get(slotOf(child.tag, child.props))?.pop();
    return old ? update(/** @type {HTMLElement} */ (old), child) : build(child, parent);
  });
  const kept = new Set(wanted);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * An element that its owner fills, and that `paint` only puts in place.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props} props
 */
export function island(tag, props) {
  const element = document.createElement(tag);
  for (const name in props) set(element, name, props[name]);
  return element;
}
