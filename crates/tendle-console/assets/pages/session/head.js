// A session's name, orders and spend.

import { pathOf, post, remove } from "../../link/api.js";
import { holderOf, limitSession, meter, raiseBudget } from "../../parts/budget.js";
import { goOn, hasEnded, status } from "../../parts/state.js";
import { section } from "../../ui/blocks.js";
import { button } from "../../ui/button.js";
import { ask } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { cost, plural, spentOf, volume } from "../../ui/format.js";
import { prose, sessionLink } from "../../ui/text.js";
import { tell } from "../../ui/toasts.js";
import { showChanges } from "./changes.js";

/** @param {Api.Session} session */
const stop = (session) =>
  ask({
    title: `Stop ${session.name}?`,
    body: h("p", {}, "Its processes end, and what they hold in memory is lost. Its files stay."),
    verb: "Stop",
    isDestructive: true,
    act: () => post(pathOf(session, "stop"), {}),
  });

/** @param {Api.Session} session */
const discard = (session) =>
  ask({
    title: `Remove ${session.name}?`,
    body: h(
      "p",
      {},
      prose("Its log, its checkpoints and any work that `tendle apply` has not brought over go."),
    ),
    verb: "Remove",
    isDestructive: true,
    async act() {
      await remove(pathOf(session));
      location.hash = "#/";
    },
  });

/** @param {Api.Session} session */
async function park(session) {
  /** @type {{ checkpoint: Api.Checkpoint }} */
  const { checkpoint } = await post(pathOf(session, "park"), {});
  const kept = checkpoint.reason
    ? `only its files: ${checkpoint.reason}`
    : `its ${checkpoint.holds}`;
  tell(`Parked ${session.name} with ${kept}.`);
}

/** @param {Api.Session} session */
export function head(session) {
  const { name, kind, state, isolation, forked_from } = session;
  const canPark = isolation === "sandbox" && ["running", "paused"].includes(state);
  return h(
    "header",
    { class: "page-head" },
    h(
      "div",
      {},
      h("h1", {}, name),
      h(
        "p",
        { class: "facts faint" },
        status(session),
        h("span", {}, `${kind}, ${isolation === "sandbox" ? "in a sandbox" : "on the host"}`),
        forked_from && h("span", {}, "fork of ", sessionLink(forked_from)),
      ),
    ),
    h(
      "div",
      { class: "actions" },
      goOn(session),
      isolation === "sandbox" && button("Changes…", () => showChanges(session)),
      state === "running" && button("Pause", () => post(pathOf(session, "pause"))),
      canPark && button("Park", () => park(session)),
      hasEnded(session)
        ? button("Remove…", () => discard(session))
        : button("Stop…", () => stop(session)),
    ),
  );
}

/** @param {Api.Session} session */
export function spending(session) {
  const { spend, budget, name } = session;
  const isOwn = budget?.kind === "session" && budget.name === name;
  const quiet = { class: "quiet" };
  return section(
    "Spend",
    [
      !isOwn && button("Set budget…", () => limitSession(session), quiet),
      budget && budget.kind !== "credit" && button("Raise…", () => raiseBudget(budget), quiet),
    ],
    h(
      "div",
      { class: "card figure" },
      h("strong", {}, cost(spend)),
      h("span", { class: "faint" }, volume(spend)),
      spend.unpriced_calls > 0 &&
        h("span", { class: "faint" }, `${plural(spend.unpriced_calls, "call")} without a price`),
      budget && meter(budget),
      h(
        "span",
        { class: "faint" },
        budget ? [spentOf(budget), !isOwn && `, by ${holderOf(budget)}`] : "It has no budget.",
      ),
    ),
  );
}
