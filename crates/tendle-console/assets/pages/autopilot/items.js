// A turn, a pull request and a dream.

import { post } from "../../link/api.js";
import { badge } from "../../ui/blocks.js";
import { button } from "../../ui/button.js";
import { ask } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { cost, words } from "../../ui/format.js";
import { outward, time } from "../../ui/text.js";
import { failure } from "../../ui/toasts.js";

/** @import { Child } from "../../ui/dom.js" */

const TONES = {
  good: ["shipped", "merged", "accepted"],
  busy: ["running", "open", "verifying"],
  warn: ["proposed", "refused", "over_budget", "check_failed", "unpublished"],
  bad: ["failed", "broken"],
};

/** @param {string} word */
const toned = (word) =>
  badge(word, Object.entries(TONES).find(([, all]) => all.includes(word))?.[0]);

/** @type {(title: Child, state: string) => Child} */
const heading = (title, state) =>
  h("div", { class: "facts" }, h("strong", { class: "grow" }, title), toned(state));

/** @param {Api.Turn} it */
export const turn = (it) => [
  heading(it.title, it.outcome ?? "running"),
  it.reason !== it.title && !it.refusals.length && h("p", { class: "clamp" }, it.reason),
  it.refusals.map(({ path, reason }) => h("p", {}, path && h("code", {}, path), " ", reason)),
  h(
    "div",
    { class: "facts faint" },
    h("span", { class: "grow" }, `Turn ${it.number}, ${words(it.kind)}`),
    time(it.began_at),
    h("span", {}, cost(it)),
  ),
  it.answer &&
    h("details", {}, h("summary", {}, "What it said"), h("p", { class: "written" }, it.answer)),
];

/** @param {Api.Change} it */
export const change = ({ title, url, stage, branch, note, problem }) => [
  heading(url ? outward(url, title) : title, stage),
  h("p", { class: "faint" }, h("code", {}, branch), " ", note),
  problem && failure(problem),
];

/** @param {Api.Draft} draft */
function wording(draft) {
  if (draft.kind === "lesson") return `Learn: ${draft.text}`;
  if (draft.kind === "prune") return `Forget: ${draft.entry.text}`;
  return `Link: “${draft.from.text}” ${draft.relation} “${draft.to.text}”`;
}

/** @type {(path: string, draft: Api.Draft) => Child} */
function drafted(path, draft) {
  /** @param {boolean} accept */
  const review = (accept) => post(`${path}/drafts`, { id: draft.id, accept });
  const confirm = () =>
    ask({
      title: "Delete this entry of memory?",
      body: h("p", {}, wording(draft)),
      verb: "Delete",
      isDestructive: true,
      act: () => review(true),
    });
  const props = { class: "quiet", "data-steady": true };
  return h(
    "div",
    { class: "draft", key: draft.id, role: "group", "aria-label": `Draft ${draft.id}` },
    h("p", {}, wording(draft)),
    h(
      "div",
      { class: "facts" },
      toned(draft.state),
      draft.state === "proposed" && [
        button("Reject", () => review(false), props),
        draft.kind === "prune"
          ? button("Accept…", confirm, props)
          : button("Accept", () => review(true), props),
      ],
    ),
  );
}

/** @type {(path: string, dream: Api.Dream) => Child} */
export const dream = (path, { number, at, drafts }) => [
  h("div", { class: "facts" }, h("strong", { class: "grow" }, `Turn ${number}`), time(at)),
  drafts.length
    ? drafts.map((it) => drafted(path, it))
    : h("p", { class: "faint" }, "It drafted nothing."),
];
