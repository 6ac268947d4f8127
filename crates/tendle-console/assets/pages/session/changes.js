// The files that a sandbox has changed, and the commands that show them and bring them over.

import { firstFramedLine, pathOf } from "../../link/api.js";
import { badge, copyable } from "../../ui/blocks.js";
import { ask } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { count } from "../../ui/format.js";
import { exact } from "../../ui/text.js";

const MOST_FILES = 200;

/** @param {Api.Changed} file */
function item({ path, old, new: now }) {
  const name = typeof path === "string" ? path : new TextDecoder().decode(Uint8Array.from(path));
  const [what, tone] = old ? (now ? ["changed", ""] : ["deleted", "bad"]) : ["added", "good"];
  return h("li", {}, badge(what, tone), " ", h("span", { class: "request" }, exact(name)));
}

/** @param {Api.Session} session */
export async function showChanges(session) {
  /** @type {{ files: Api.Changed[] }} */
  const { files } = await firstFramedLine(pathOf(session, "changes"));
  const listing = [
    h("ul", { class: "card items" }, files.slice(0, MOST_FILES).map(item)),
    files.length > MOST_FILES && h("p", {}, `And ${count(files.length - MOST_FILES)} more.`),
    h("p", {}, "These show the changes, and bring them into your folder:"),
    copyable(`tendle diff ${session.name}`),
    copyable(`tendle apply ${session.name}`),
  ];
  ask({
    title: `Changes of ${session.name}`,
    body: files.length ? listing : h("p", {}, "No file has changed since its start or last apply."),
  });
}
