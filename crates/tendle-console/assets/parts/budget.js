// Spend against a limit, and the ways to change a limit.

import { post, Refusal } from "../link/api.js";
import { ask, checkbox, DOLLARS, field, micros, select } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { spentOf } from "../ui/format.js";
import { inTerminal } from "../ui/in-terminal.js";
import { complain, tell } from "../ui/toasts.js";

const NEARLY_SPENT = 0.8;

/** @param {Api.Budget} [budget] */
export const isNearlySpent = (budget) => budget && budget.spent >= budget.limit * NEARLY_SPENT;

/** @param {Api.Budget} budget */
export function meter(budget) {
  const part = budget.limit ? Math.min(1, budget.spent / budget.limit) : 1;
  const tone = part >= 1 ? "bad" : isNearlySpent(budget) ? "warn" : "good";
  return h("span", {
    class: `meter ${tone}`,
    role: "meter",
    "aria-label": `Budget of ${budget.name}`,
    "aria-valuenow": Math.round(part * 100),
    "aria-valuetext": spentOf(budget),
    "--part": part,
  });
}

/** @param {Api.Budget} budget */
export const holderOf = ({ kind, name }) =>
  ({ session: name, pool: `the pool ${name}`, credit: "your credit" })[kind];

/** @param {Api.Budget} budget */
export function raiseBudget(budget) {
  const { name, unit, per, limit, spent } = budget;
  const isMoney = unit === "dollars";
  // Half as much again, on top of whatever it is over.
  const offer = Math.max(0, spent - limit) + limit / 2;
  ask({
    title: `Raise the budget of ${holderOf(budget)}`,
    body: [
      h("p", {}, `It has spent ${spentOf(budget)}.`),
      isMoney
        ? field("Dollars to add", "amount", { ...DOLLARS, value: Math.ceil(offer / 1e4) / 100 })
        : field("Tokens to add", "amount", { type: "number", min: 1, value: Math.ceil(offer) }),
      per === "day" && h("p", { class: "faint" }, "The new limit holds on every later day too."),
      checkbox("Resume what it has paused", "resume", true),
    ],
    verb: "Raise",
    async act(answers) {
      const amount = isMoney ? micros(answers.amount) : Number(answers.amount);
      const resume = "resume" in answers;
      /** @type {Api.Raised} */
      const raised = await post(`budgets/${name}/raise`, { unit, per, amount, resume });
      const cause = raised.still_paused.find((it) => it.cause)?.cause;
      const resumed = raised.resumed.length ? `, and resumed ${raised.resumed.join(", ")}` : "";
      if (cause) complain(new Refusal({ ...cause, message: `Raised, but ${cause.message}` }));
      else tell(`Raised the budget${resumed}.`);
    },
  });
}

/** @param {Api.Session} session */
export const limitSession = ({ name }) =>
  inTerminal(
    `Give ${name} a budget`,
    "The console changes no session's settings.",
    `tendle config set ${name} budget.dollars.cumulative 5`,
  );

export const limitPool = () =>
  ask({
    title: "Set a pool's limit",
    body: [
      field("Dollars", "amount", DOLLARS),
      select("Period", "per", { day: "Each day (UTC)", total: "In total" }),
      field("Pool", "pool", { value: "all" }, "The pool “all” covers every session."),
    ],
    verb: "Set limit",
    act: ({ pool, amount, per }) =>
      post(`budgets/${encodeURIComponent(pool)}`, { unit: "dollars", amount: micros(amount), per }),
  });
