import { copyable } from "./blocks.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";

/**
 * For what a browser's token may not do.
 * @type {(title: string, why: string, command: string) => void}
 */
export const inTerminal = (title, why, command) =>
  ask({ title, body: [h("p", {}, why, " Run this:"), copyable(command)] });
