// A request that waits for a person, with all that it asks for.

import { post } from "../link/api.js";
import { badge } from "../ui/blocks.js";
import { button } from "../ui/button.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { plural } from "../ui/format.js";
import { exact, sessionLink, time } from "../ui/text.js";
import { UNSEEN } from "../ui/unseen.js";
import { diff, linesOf, tally } from "./diff.js";

/** @type {(approval: Api.Approval, allow: boolean, always?: boolean) => Promise<unknown>} */
const decide = ({ id }, allow, always = false) => post(`approvals/${id}`, { allow, always });

/** @param {Api.Approval} approval */
const allowAlways = (approval) =>
  ask({
    title: "Always allow this?",
    body: [
      h("p", { class: "request" }, exact(approval.summary)),
      h("p", {}, `This adds a rule to ${approval.session}, for exactly this command or path.`),
    ],
    verb: "Always allow",
    act: () => decide(approval, true, true),
  });

/**
 * Only of an edit does the summary have the substance, which is the files that change.
 * @param {Api.Approval} approval
 */
const canFold = ({ kind, summary, detail, forms, is_cut }) =>
  kind === "edit" && forms && !is_cut && !summary.endsWith("…") && !UNSEEN.test(detail);

/** @type {(approval: Api.Approval, isFolded: boolean) => import("../ui/dom.js").Child} */
function detail(approval, isFolded) {
  const open = !(isFolded && canFold(approval));
  return h("details", { open, unless: approval.detail }, () => {
    const lines = linesOf(approval);
    const changes = tally(lines);
    // One line can be longer than its box is high.
    const label = changes
      ? [`Diff, ${plural(lines.length, "line")}`, changes]
      : `Detail, ${plural(approval.detail.length, "character")}`;
    return [h("summary", {}, label), diff(lines)];
  });
}

/** @type {(approval: Api.Approval, isFolded?: boolean) => import("../ui/dom.js").Child} */
export function approvalCard(approval, isFolded = false) {
  const { id, session, kind, summary, is_cut, at } = approval;
  const [no, yes] = kind === "host" ? ["Block for good", "Allow for good"] : ["Deny", "Approve"];
  // The detail has the whole of a command that is too long for its summary.
  const isRepeated = kind === "execute" && summary.endsWith("…") && approval.detail;
  const steady = { "data-steady": true };
  const item = { "data-item": true, tabindex: -1, "aria-label": `Request of ${session}` };
  return h(
    "article",
    { class: `card need warn approval ${isFolded ? "brief" : ""}`, key: id, ...item },
    h(
      "div",
      { class: "what" },
      h("header", {}, sessionLink(session), badge("approval", "warn"), time(at)),
      h("p", { class: `request ${isRepeated ? "clamp" : ""}` }, exact(summary)),
    ),
    approval.detail && detail(approval, isFolded),
    h(
      "div",
      { class: "actions" },
      is_cut && h("strong", { class: "cut bad-text" }, "Too long to show in full"),
      !["gate", "host"].includes(kind) &&
        button("Always…", () => allowAlways(approval), { class: "quiet" }),
      button(no, () => decide(approval, false), { ...steady, "data-key": "n" }),
      button(yes, () => decide(approval, true), {
        ...steady,
        "data-key": "y",
        class: "primary",
      }),
    ),
  );
}
