// A request that waits for a person, with all that it asks for.

import { post } from "../link/api.js";
import { badge } from "../ui/blocks.js";
import { button } from "../ui/button.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { plural } from "../ui/format.js";
import { exact, sessionLink, time } from "../ui/text.js";
import { UNSEEN } from "../ui/unseen.js";
import { classify, diff, tally } from "./diff.js";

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

/** @type {(approval: Api.Approval, isFolded: boolean) => import("../ui/dom.js").Child} */
function detail({ detail, kind }, isFolded) {
  // A long command's summary is only its beginning, and only here does every character show.
  const open = !isFolded || kind === "execute" || UNSEEN.test(detail);
  return h("details", { open, unless: detail }, () => {
    const lines = classify(detail);
    const changes = tally(lines);
    const label = [`${changes ? "Diff" : "Detail"}, ${plural(lines.length, "line")}`, changes];
    return [h("summary", {}, label), diff(lines)];
  });
}

/** @type {(approval: Api.Approval, isFolded?: boolean) => import("../ui/dom.js").Child} */
export function approvalCard(approval, isFolded = false) {
  const { id, session, kind, summary, at } = approval;
  const steady = { "data-steady": true };
  const item = { "data-item": true, tabindex: -1, "aria-label": `Request of ${session}` };
  return h(
    "article",
    { class: `card need warn approval ${isFolded ? "brief" : ""}`, key: id, ...item },
    h(
      "div",
      { class: "what" },
      h("header", {}, sessionLink(session), badge("approval", "warn"), time(at)),
      h("p", { class: "request" }, exact(summary)),
    ),
    approval.detail && detail(approval, isFolded),
    h(
      "div",
      { class: "actions" },
      !["gate", "host"].includes(kind) &&
        button("Always…", () => allowAlways(approval), { class: "quiet" }),
      button("Deny", () => decide(approval, false), { ...steady, "data-key": "n" }),
      button("Approve", () => decide(approval, true), {
        ...steady,
        "data-key": "y",
        class: "primary",
      }),
    ),
  );
}
