// What needs me, and what is it costing?

import { countNeeds, fleet, needy } from "../link/fleet.js";
import { approvalCard } from "../parts/approval.js";
import { holderOf, meter } from "../parts/budget.js";
import { concernCard, needCard } from "../parts/need.js";
import { activityOf, hasEnded, isSuspended, status } from "../parts/state.js";
import { choice, copyable, empty, figure, pageHead, section } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { cost, count, plural, spentOf, volume } from "../ui/format.js";
import { longList } from "../ui/long-list.js";
import { portion } from "../ui/portion.js";
import { redraw } from "../ui/screen.js";
import { sessionAddress } from "../ui/text.js";

/** @type {Record<string, (session: Api.Session) => boolean>} */
const GROUPS = {
  All: () => true,
  Live: (it) => !isSuspended(it) && !hasEnded(it),
  Resting: isSuspended,
  Ended: hasEnded,
};

// They outlast a visit to a session.
let filter = "";
let group = "All";

/** @param {Api.Session} session */
function matches(session) {
  const { name, kind, state, summary } = session;
  const text = `${name} ${kind} ${state} ${activityOf(session) ?? ""} ${summary}`.toLowerCase();
  return filter.split(" ").every((word) => text.includes(word.toLowerCase()));
}

/** @type {(cause: string, number: number) => string} */
function tallyOf(cause, number) {
  if (cause === "approval" || cause === "warning") return plural(number, cause);
  return `${count(number)} ${cause === "budget" ? "at budget" : cause}`;
}

/** @param {Api.Whole} whole */
function figures({ today, total, pools, attention }) {
  const needs = countNeeds();
  const causes = [...needy().map((it) => it.needs[0].cause), ...attention.map(() => "warning")];
  const working = fleet.sessions.filter(
    (it) => it.state === "running" && it.activity === "working",
  );
  const live = fleet.sessions.filter(GROUPS.Live).length;
  const tightest = pools.toSorted((a, b) => b.spent / b.limit - a.spent / a.limit).slice(0, 3);
  const waiting = needs
    ? [...Map.groupBy(causes, (it) => it)].map(([it, all]) => tallyOf(it, all.length)).join(" · ")
    : "All is well";
  return h(
    "div",
    { class: "figures" },
    figure("Need you", count(needs), waiting, needs ? "warn" : ""),
    figure("Live", count(live), `${count(working.length)} working`),
    figure("Today", cost(today), volume(today)),
    tightest.map((it) =>
      figure(it.kind === "credit" ? "Credit" : `Pool ${it.name}`, meter(it), spentOf(it)),
    ),
    !pools.length && figure("In total", cost(total), h("a", { href: "#/spend" }, "Set a limit")),
  );
}

/** @param {Api.Session} session */
function row(session) {
  const { name, kind, forked_from, summary, unfinished, spend, budget } = session;
  const whose = budget && budget.name !== name ? `, by ${holderOf(budget)}` : "";
  return h(
    "a",
    { class: "row", href: sessionAddress(name), "data-item": true },
    h(
      "span",
      { class: "who" },
      h("strong", {}, name),
      h("small", { class: "faint" }, forked_from ? `fork of ${forked_from}` : kind),
    ),
    status(session),
    h("span", { class: "summary faint" }, unfinished > 1 && `${unfinished} to do · `, summary),
    h("span", { class: "cost" }, cost(spend)),
    h(
      "span",
      { class: "budget" },
      budget && meter(budget),
      h("small", { class: "faint" }, budget ? spentOf(budget) + whose : "no budget"),
    ),
  );
}

const welcome = () =>
  empty(
    "fleet",
    "No sessions yet",
    h("p", {}, "An agent works on a copy of your files, so start it in your project's folder:"),
    copyable("tendle run --agent claude --budget-dollars 2"),
    h("p", {}, "It appears here at once. It needs a ", h("a", { href: "#/keys" }, "key"), "."),
  );

function finder() {
  /** @param {{ target: HTMLInputElement }} event */
  const oninput = ({ target }) => {
    filter = target.value;
    redraw();
  };
  const names = Object.fromEntries(Object.keys(GROUPS).map((it) => [it, it]));
  const text = { "aria-label": "Filter", placeholder: "Filter", value: filter };
  return [
    h("input", { type: "search", "data-key": "/", oninput, ...text }),
    choice("State", names, group, (it) => {
      group = it;
    }),
  ];
}

/** @type {import("../routes.js").Opener} */
export function fleetPage() {
  const [list, someNeeds] = [longList("Sessions"), portion(12)];

  /** @param {Api.Whole} whole */
  function needs({ attention, pools }) {
    const cards = needy().map((session) => () => {
      const [need] = session.needs;
      const [request] = session.approvals;
      return need.cause === "approval" && request
        ? approvalCard(request, true)
        : needCard(session, need);
    });
    const all = [...cards, ...attention.map((it) => concernCard(it, pools))];
    const stack = someNeeds(all, (shown) => h("div", { class: "card joined" }, shown));
    return all.length > 0 && section("Needs you", null, stack);
  }

  function sessions() {
    const all = fleet.sessions.filter(GROUPS[group]);
    const shown = filter ? all.filter(matches) : all;
    const content = shown.length
      ? list.view(shown, row)
      : h("p", { class: "blank" }, "No session matches. Clear the filter, or choose All.");
    return section("Sessions", finder(), h("div", { class: "card" }, content));
  }

  return {
    view: (whole) => [
      pageHead("Fleet", plural(fleet.sessions.length, "session")),
      figures(whole),
      needs(whole),
      fleet.sessions.length ? sessions() : welcome(),
    ],
    moved: list.measure,
  };
}
