// Why a session needs a person, with the action that answers it.

import { badge } from "../ui/blocks.js";
import { button } from "../ui/button.js";
import { h } from "../ui/dom.js";
import { toTheCent, withLocalTimes } from "../ui/format.js";
import { sessionAddress, sessionLink } from "../ui/text.js";
import { failure } from "../ui/toasts.js";
import { isNearlySpent, raiseBudget } from "./budget.js";
import { goOn } from "./state.js";

/** @import { Child } from "../ui/dom.js" */

/** @type {(key: string, tone: string, head: Child, text: Child, actions: Child) => Child} */
const card = (key, tone, head, text, actions) =>
  h(
    "article",
    { class: `card need brief ${tone}`, key, "data-item": true, tabindex: -1 },
    h("div", { class: "what" }, h("header", {}, head), text),
    h("div", { class: "actions" }, actions),
  );

/** @type {(session: Api.Session, need: Api.Need) => Child} */
function remedy(session, { cause }) {
  const { budget } = session;
  if (cause === "budget" && budget?.kind === "credit") {
    return [h("a", { class: "button", href: "#/keys" }, "See credit"), goOn(session)];
  }
  if (cause === "budget" && budget) {
    return button("Raise and resume…", () => raiseBudget(budget), { class: "primary" });
  }
  if (cause === "held") {
    return h("a", { class: "button", href: sessionAddress(session.name) }, "See choices");
  }
  return cause !== "warning" && goOn(session);
}

/** @type {(session: Api.Session, need: Api.Need, isOnItsPage?: boolean) => Child} */
export function needCard(session, need, isOnItsPage = false) {
  const tone = ["failed", "budget"].includes(need.cause) ? "bad" : "warn";
  const action = remedy(session, need);
  // A hint names the command for what the button does. At a budget or a failure, it has other ways.
  const hasOtherWays =
    (need.cause === "failed" && !isOnItsPage) ||
    (need.cause === "budget" && !isNearlySpent(session.budget));
  const isOfMoney = ["budget", "warning"].includes(need.cause);
  const text = failure({
    message: withLocalTimes(isOfMoney ? toTheCent(need.message) : need.message),
    hint: action && !hasOtherWays ? "" : need.hint,
  });
  const head = [sessionLink(session.name), badge(need.cause, tone)];
  return card(`${session.id} ${need.cause}`, tone, head, text, action);
}

/** @type {(concern: Api.Concern, pools: Api.Budget[]) => Child} */
export function concernCard({ name, message, hint }, pools) {
  const [pool] = pools
    .filter((it) => it.kind === "pool" && it.name === name && isNearlySpent(it))
    .sort((a, b) => b.spent / b.limit - a.spent / a.limit);
  const text = failure({ message: toTheCent(message), hint: pool ? "" : hint });
  const action = pool && button("Raise…", () => raiseBudget(pool));
  return card(name, "warn", [h("strong", {}, name), badge("warning", "warn")], text, action);
}
