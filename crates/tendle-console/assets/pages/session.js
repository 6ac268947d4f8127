// One session: its transcript, what it needs, its queue and its checkpoints.

import { get, pathOf } from "../link/api.js";
import { fleet, sessionNamed } from "../link/fleet.js";
import { about, resource } from "../link/resource.js";
import { approvalCard } from "../parts/approval.js";
import { needCard } from "../parts/need.js";
import { choice, empty, loaded } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { composer } from "./session/composer.js";
import { head, spending } from "./session/head.js";
import { hold, queuePanel } from "./session/queue.js";
import { timeline } from "./session/timeline.js";
import { transcript } from "./session/transcript.js";

/** @param {Api.Session} first */
function open(first) {
  /** @type {(...topics: string[]) => (event: Api.Event) => boolean} */
  const ours =
    (...topics) =>
    (event) =>
      event.session_id === first.id && about(...topics)(event);
  /** @type {import("../link/resource.js").Resource<Api.Queue | undefined>} */
  const queue = resource(
    async () => first.activity && get(pathOf(first, "queue")),
    ours("instruction", "queue", "checkpoint", "session"),
  );
  /** @type {import("../link/resource.js").Resource<{ checkpoints: Api.Checkpoint[] } | undefined>} */
  const saved = resource(
    async () => (first.isolation === "sandbox" ? get(pathOf(first, "checkpoints")) : undefined),
    ours("checkpoint", "session"),
  );
  const log = transcript(first);
  const [input, queueView, timelineView] = [composer(first, log.toEnd), queuePanel(), timeline()];
  /** @type {"talk" | "side"} A phone has room for one of them. */
  let pane = "talk";

  /** @param {Api.Session} session */
  const needs = (session) => [
    session.approvals.slice(0, 1).map((it) => approvalCard(it, true)),
    queue.value?.held && hold(session, queue.value),
    session.needs
      .filter(({ cause }) => cause !== "approval" && cause !== "held")
      .map((need) => needCard(session, need, true)),
  ];

  /** @param {Api.Session} session */
  const view = (session) =>
    h(
      "div",
      { class: `session shows-${pane}`, key: session.id },
      head(session),
      choice("Pane", { talk: log.title, side: "Details" }, pane, (it) => {
        pane = it;
      }),
      h(
        "div",
        { class: "talk" },
        log.view(session),
        h("div", { class: "stack needs" }, needs(session)),
        input(session),
      ),
      h(
        "aside",
        {},
        spending(session),
        loaded(queue, (it) => it && queueView(session, it)),
        loaded(saved, (it) => it && timelineView(session, it.checkpoints, queue.value)),
      ),
    );

  return { id: first.id, view, close: log.close, resources: [queue, saved, log] };
}

/** @param {string} name */
const missing = (name) =>
  empty(
    "fleet",
    fleet.isLost ? `${name} cannot be shown` : `There is no session ${name}`,
    h(
      "p",
      {},
      fleet.isLost ? "The console is disconnected. " : "It may have been removed. ",
      h("a", { href: "#/" }, "See the fleet"),
      ".",
    ),
  );

/** @type {import("../routes.js").Opener} */
export function sessionPage(name) {
  /** @type {ReturnType<typeof open> | undefined} */
  let opened;
  return {
    view() {
      const session = sessionNamed(name);
      // The name may have gone to another session.
      if (session?.id !== opened?.id) {
        opened?.close();
        opened = session && open(session);
      }
      return session && opened ? opened.view(session) : missing(name);
    },
    get resources() {
      return opened?.resources;
    },
    close: () => opened?.close(),
  };
}
