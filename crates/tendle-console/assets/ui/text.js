// Text with a little structure.

import { h } from "./dom.js";
import { moment } from "./format.js";
import { spell, UNSEEN } from "./unseen.js";

/** @import { Child } from "./dom.js" */

/**
 * Marks the commands between backticks. Only for our own words: a message may quote an agent.
 * @param {string} text
 */
export const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** @param {string} text */
export const sentence = (text) =>
  text.replace(/^[a-z](?=[a-z]*:? )/, (first) => first.toUpperCase());

/**
 * For what a person decides on: every character can be seen.
 * @param {string} text
 */
export const exact = (text) =>
  text.split(UNSEEN).map((part, index) => (index % 2 ? h("mark", {}, spell(part)) : part));

/** @type {(address: string, label?: Child) => Child} */
export const outward = (address, label = address) =>
  /^https?:\/\//i.test(address)
    ? h("a", { href: address, target: "_blank", rel: "noopener noreferrer" }, label)
    : label;

/** @param {string} name */
export const sessionAddress = (name) => `#/sessions/${encodeURIComponent(name)}`;

/** @param {string} name */
export const sessionLink = (name) => h("a", { class: "name", href: sessionAddress(name) }, name);

/** @param {string} at */
export const time = (at) => h("time", { datetime: at, title: at }, moment(at));
