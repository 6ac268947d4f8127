// The inbox of requests.

import { waitingApprovals } from "../link/fleet.js";
import { approvalCard } from "../parts/approval.js";
import { empty, pageHead } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { portion } from "../ui/portion.js";

const nothing = () =>
  empty(
    "done",
    "Nothing to decide",
    h("p", {}, "When an agent asks to run a command or change a file, its request appears here."),
  );

/** @type {import("../routes.js").Opener} */
export function approvalsPage() {
  const some = portion(20);
  /** @param {Api.Approval[]} shown */
  const stack = (shown) =>
    h(
      "div",
      { class: "stack inbox" },
      shown.map((it) => approvalCard(it)),
    );
  return {
    view() {
      const all = waitingApprovals();
      return [
        pageHead("Approvals", `${count(all.length)} waiting, the oldest first`),
        all.length ? some(all, stack) : nothing(),
      ];
    },
  };
}
