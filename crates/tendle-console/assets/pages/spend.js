// Spend by day, model and session, and the pools' limits. The daemon draws the charts.

import { get, remove } from "../link/api.js";
import { about, resource } from "../link/resource.js";
import { limitPool, meter, raiseBudget } from "../parts/budget.js";
import { choice, empty, figure, loaded, pageHead, section, table } from "../ui/blocks.js";
import { button } from "../ui/button.js";
import { ask } from "../ui/dialog.js";
import { h, island } from "../ui/dom.js";
import { cost, count, plural, spentOf, volume } from "../ui/format.js";

/** @import { Child } from "../ui/dom.js" */

const GROUPINGS = ["day", "model", "session"];
const REST_MS = 500;
const DRAWN = new Set(["svg", "g", "rect", "line", "text", "title"]);

const shown = { days: "30", unit: "dollars" };

/** @type {(node: Api.Drawing) => Child} */
const drawing = ({ tag, attributes, text, children = [] }) =>
  DRAWN.has(tag) && h(tag, attributes, text, children.map(drawing));

/** @type {(by: string, rows: Api.Row[]) => Child} */
const figuresOf = (by, rows) =>
  table(
    [by[0].toUpperCase() + by.slice(1), "#Cost", "#Calls", "#Tokens in", "#Tokens out"],
    rows
      .filter((row) => row.calls)
      .map((row) => ({
        key: row.group,
        cells: [
          row.group,
          cost(row),
          ...[row.calls, row.input_tokens, row.output_tokens].map(count),
        ],
      })),
  );

/** @param {string} by */
function chart(by) {
  // The chart is drawn for the width that it gets, so that its letters keep their size.
  const ruler = island("div", {});
  let width = 0;
  /** @type {import("../link/resource.js").Resource<Api.Chart | undefined>} */
  const drawn = resource(
    async () => (width ? get("usage/chart", { by, ...shown, width: `${width}` }) : undefined),
    about("usage"),
    REST_MS,
  );
  const watcher = new ResizeObserver(() => {
    const wanted = Math.min(2400, Math.max(240, ruler.clientWidth));
    if (!ruler.clientWidth || Math.abs(wanted - width) < 24) return;
    width = wanted;
    drawn.reload();
  });
  watcher.observe(ruler);

  /** @param {Api.Chart} it */
  const body = ({ svg, rows, total }) =>
    total.calls
      ? [drawing(svg), h("details", {}, h("summary", {}, "As a table"), figuresOf(by, rows))]
      : h("p", { class: "blank" }, "No model calls in this period.");
  const view = () =>
    section(
      `By ${by}`,
      null,
      h(
        "div",
        { class: "card plot" },
        ruler,
        loaded(drawn, (it) => it && body(it)),
      ),
    );
  return { drawn, view, close: () => watcher.disconnect() };
}

/** @param {Api.Budget} pool */
const clear = ({ name, per }) =>
  ask({
    title: `Clear the ${per === "day" ? "daily" : per} limits of the pool ${name}?`,
    body: h("p", {}, "Its sessions can then spend past them."),
    verb: "Clear",
    isDestructive: true,
    act: () => remove(`budgets/${name}`, { per }),
  });

/** @param {Api.Budget[]} pools */
const limits = (pools) =>
  section(
    "Pools",
    button("Set a limit…", limitPool),
    pools.length
      ? table(
          ["Pool", "Used", "Spent", ""],
          pools.map((it) => ({
            key: `${it.name} ${it.unit} ${it.per}`,
            cells: [
              h("strong", {}, it.name),
              meter(it),
              spentOf(it),
              h(
                "div",
                { class: "actions" },
                button("Raise…", () => raiseBudget(it), { class: "quiet" }),
                button("Clear…", () => clear(it), { class: "quiet" }),
              ),
            ],
          })),
        )
      : h("p", { class: "card blank" }, "Nothing limits all sessions together. Set a daily limit."),
  );

const nothing = () =>
  empty(
    "spend",
    "Nothing spent yet",
    h("p", {}, "Every model call of a session is counted here, by day, model and session."),
  );

/** @type {import("../routes.js").Opener} */
export function spendPage() {
  const charts = GROUPINGS.map(chart);
  /** @type {(what: keyof typeof shown, label: string, options: Record<string, string>) => Child} */
  const picker = (what, label, options) =>
    choice(label, options, shown[what], (value) => {
      shown[what] = value;
      for (const each of charts) each.drawn.reload();
    });

  return {
    view({ today, total, pools }) {
      const period = charts[0].drawn.value?.total;
      const unpriced = `${plural(total.unpriced_calls, "call")} had no price, so their cost is unknown`;
      return [
        pageHead(
          "Spend",
          total.unpriced_calls ? unpriced : "Estimated from list prices. Days are UTC.",
          picker("unit", "Unit", { dollars: "Dollars", tokens: "Tokens" }),
          picker("days", "Period", { 7: "7 days", 30: "30 days", 90: "90 days" }),
        ),
        h(
          "div",
          { class: "figures" },
          figure("Today", cost(today), volume(today)),
          period && figure(`Last ${shown.days} days`, cost(period), volume(period)),
          figure("In total", cost(total), volume(total)),
        ),
        total.calls
          ? h(
              "div",
              { class: "plots", key: "plots" },
              charts.map((it) => it.view()),
            )
          : nothing(),
        limits(pools.filter((it) => it.kind === "pool")),
      ];
    },
    resources: charts.map((it) => it.drawn),
    close() {
      for (const each of charts) each.close();
    },
  };
}
