// Searches long-term memory.

import { get, post, stream } from "../link/api.js";
import { about, resource } from "../link/resource.js";
import { choice, copyable, empty, figure, loaded, pageHead } from "../ui/blocks.js";
import { button } from "../ui/button.js";
import { h } from "../ui/dom.js";
import { count, plural } from "../ui/format.js";
import { sentence } from "../ui/text.js";
import { failure } from "../ui/toasts.js";
import { entryCard } from "./memory/entry.js";

/** @import { Resource } from "../link/resource.js" */

const MOST_HITS = 30;
/** An export begins with the oldest, and can be long. */
const MOST_READ = 1000;
const REST_MS = 200;

/** Entries send no events of their own, but agents write them in their turns. */
const isOfMemory = about("instruction", "autopilot");

const query = { cue: "", scope: "", tier: "any" };

/** @returns {Promise<Api.Stats>} Of the chosen scope, or at first of the largest. */
async function loadStats() {
  // Another load may choose the scope while this one waits.
  const asked = query.scope;
  /** @type {Api.Stats} */
  const stats = await get("memory/stats", { scope: asked || "default" });
  const [largest] = Object.entries(stats.scopes).sort((a, b) => b[1] - a[1]);
  if (asked || !largest) return stats;
  query.scope ||= largest[0];
  return loadStats();
}

/** @returns {Promise<Api.Recalled>} */
async function browse() {
  const scope = query.scope || (await loadStats()).scope;
  const enough = new AbortController();
  /** @type {Api.Hit[]} */
  const read = [];
  for await (const entry of stream(
    `memory/entries?${new URLSearchParams({ scope })}`,
    enough.signal,
  )) {
    if (read.push({ ...entry, scope }) === MOST_READ) break;
  }
  enough.abort();
  const hits = read.filter((it) => it.state === "active" && ["any", it.tier].includes(query.tier));
  const explanation =
    read.length === MOST_READ
      ? `these are of the first ${count(MOST_READ)}; search for later ones.`
      : "";
  return { hits: hits.slice(-MOST_HITS).reverse(), explanation };
}

/** @returns {Promise<Api.Recalled>} */
async function recall() {
  const { cue, scope, tier } = query;
  if (!cue) return browse();
  return post("memory/recall", { cue, scope, k: MOST_HITS, tier: tier === "any" ? null : tier });
}

/** @param {Api.Stats} stats */
const figures = ({ stm, ltm, archived, edges }) =>
  h(
    "div",
    { class: "figures" },
    figure("Long-term", count(ltm), "Kept"),
    figure("Short-term", count(stm), "Fade unless they are used"),
    figure("Archived", count(archived), "Faded"),
    figure("Edges", count(edges.accepted ?? 0), `${count(edges.proposed ?? 0)} proposed`),
  );

const nothing = () =>
  empty(
    "memory",
    "Nothing is remembered yet",
    h(
      "p",
      {},
      "An agent that is started with memory writes down what it learns, for the next one:",
    ),
    copyable("tendle run --agent claude --memory"),
  );

/** @type {import("../routes.js").Opener} */
export function memoryPage() {
  const stats = resource(loadStats, isOfMemory, REST_MS);
  const found = resource(recall, isOfMemory, REST_MS);
  /** @type {Api.Hit | undefined} The one whose edges are shown. */
  let chosen;
  /** @type {Resource<Api.Graph | undefined>} */
  const graph = resource(
    async () => chosen && get("memory/edges", { scope: chosen.scope, id: chosen.id }),
    isOfMemory,
  );
  const resources = [stats, found, graph];
  const reload = () => Promise.all(resources.map((it) => it.reload()));

  /** @param {Api.Hit} [hit] */
  function choose(hit) {
    [chosen, graph.value] = [hit, undefined];
    graph.reload();
  }

  /** @param {Partial<typeof query>} change */
  function search(change) {
    Object.assign(query, change);
    choose();
    reload();
  }

  /** @param {Api.Stats} stats */
  function form({ scopes }) {
    /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
    function onsubmit(event) {
      event.preventDefault();
      search({ cue: `${new FormData(event.currentTarget).get("cue")}`.trim() });
    }
    /** @param {{ target: HTMLSelectElement }} event */
    const onchange = ({ target }) => search({ scope: target.value });
    const cue = { "aria-label": "Search", placeholder: "Words, or a question", value: query.cue };
    const options = Object.entries(scopes).map(([value, entries]) =>
      h(
        "option",
        { key: value, value, selected: value === query.scope },
        `${value} (${count(entries)})`,
      ),
    );
    return h(
      "form",
      { class: "search", role: "search", onsubmit },
      h("input", { type: "search", name: "cue", "data-key": "/", ...cue }),
      h("button", { class: "primary" }, "Search"),
      h("select", { "aria-label": "Scope", onchange }, options),
      choice("Tier", { any: "Any", ltm: "Long-term", stm: "Short-term" }, query.tier, (tier) =>
        search({ tier }),
      ),
    );
  }

  /** @param {Api.Recalled} recalled */
  const results = ({ hits, explanation, meaning }) =>
    h(
      "div",
      { class: "stack", key: "hits" },
      h(
        "p",
        { class: "faint", role: "status" },
        plural(hits.length, "entry", "entries"),
        meaning ? ", the best first" : ", the latest first",
      ),
      meaning?.problem &&
        h(
          "div",
          { class: "card notice warn" },
          failure({
            ...meaning.problem,
            message: `Only the same words are found, not the same meaning: ${meaning.problem.message}`,
          }),
        ),
      explanation && h("p", { class: "card blank" }, sentence(explanation)),
      hits.map((hit) => entryCard(hit, hit.id === chosen?.id ? graph : undefined, choose, reload)),
    );

  return {
    view: () => [
      pageHead("Memory", "What agents have learnt, and recall", button("Refresh", reload)),
      loaded(stats, (it) =>
        Object.values(it.scopes).some(Boolean)
          ? [figures(it), form(it), loaded(found, results)]
          : nothing(),
      ),
    ],
    resources,
  };
}
