// An entry of memory, with its edges when it is chosen.

import { post } from "../../link/api.js";
import { badge, loaded } from "../../ui/blocks.js";
import { button } from "../../ui/button.js";
import { ask } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { time } from "../../ui/text.js";

/** @import { Child } from "../../ui/dom.js" */

const QUIET = { class: "quiet" };

/** @param {Api.Entry} entry */
const tierOf = ({ tier }) => (tier === "ltm" ? badge("long-term", "good") : badge("short-term"));

/** @type {(hit: Api.Hit, graph: Api.Graph, reload: () => unknown) => Child} */
function edgesOf({ id, scope }, { edges, entries }, reload) {
  const items = edges.map((edge) => {
    const isOutward = edge.from === id;
    const other = entries.find((it) => it.id === (isOutward ? edge.to : edge.from));
    /** @param {string} action */
    const review = (action) => () =>
      post("memory/edges", { scope, action, id: edge.id }).then(reload);
    return h(
      "li",
      { key: edge.id },
      h(
        "div",
        { class: "facts" },
        h("strong", {}, isOutward ? `This ${edge.relation} →` : `← ${edge.relation} this`),
        other && tierOf(other),
        edge.state !== "accepted" && badge(edge.state, edge.state === "proposed" ? "warn" : ""),
        edge.state === "proposed" && [
          button("Reject", review("reject"), QUIET),
          button("Accept", review("accept"), QUIET),
        ],
      ),
      h("p", { class: "written" }, other?.text),
    );
  });
  return items.length
    ? h("ul", { class: "edges", "aria-label": "Edges" }, items)
    : h("p", { class: "faint" }, "No edge joins it to another entry.");
}

/**
 * @param {Api.Hit} hit
 * @param {import("../../link/resource.js").Resource<Api.Graph | undefined> | undefined} graph
 * @param {(hit?: Api.Hit) => void} choose
 * @param {() => unknown} reload
 */
export function entryCard(hit, graph, choose, reload) {
  const { id, scope, text, tier, type, at, sources, score } = hit;
  /** @param {string} action */
  const change = (action) => post("memory/entry", { scope, action, id });
  const move = () => change(tier === "ltm" ? "demote" : "promote").then(reload);
  const forget = () =>
    ask({
      title: "Forget this entry?",
      body: [h("p", { class: "clamp" }, text), h("p", {}, "It is deleted, with its edges.")],
      verb: "Forget",
      isDestructive: true,
      act: () =>
        change("forget")
          .then(() => choose())
          .then(reload),
    });
  return h(
    "article",
    { class: "card entry", key: id, "data-item": true, tabindex: -1 },
    h("p", { class: "written" }, text),
    h(
      "div",
      { class: "facts faint" },
      tierOf(hit),
      h("span", {}, type),
      time(at),
      score !== undefined && h("span", {}, `score ${score.toFixed(2)}`),
      sources.map((it) => h("code", {}, it.name)),
      h(
        "div",
        { class: "actions" },
        button("Edges", () => choose(graph ? undefined : hit), {
          ...QUIET,
          "aria-expanded": `${Boolean(graph)}`,
        }),
        button(tier === "ltm" ? "Demote" : "Promote", move, { ...QUIET, key: "move" }),
        button("Forget…", forget, QUIET),
      ),
    ),
    graph && loaded(graph, (it) => it && edgesOf(hit, it, reload)),
  );
}
