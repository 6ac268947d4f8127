// What each repository's autopilot does, and has done.

import { get, post, remove } from "../link/api.js";
import { about, resource } from "../link/resource.js";
import { badge, choice, copyable, empty, figure, loaded, pageHead, section } from "../ui/blocks.js";
import { button } from "../ui/button.js";
import { ask, field } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { count, dollars, moment } from "../ui/format.js";
import { prose, sessionLink } from "../ui/text.js";
import { failure } from "../ui/toasts.js";
import { history } from "./autopilot/history.js";
import { change, dream, turn } from "./autopilot/items.js";

const REST_MS = 300;

/** @param {Api.Autopilot} pilot */
function figures({ state, activity, next_turn_at, today, memory }) {
  const doing = next_turn_at ? `Next turn at ${moment(next_turn_at)}` : activity;
  const { turns, max_turns, max_dollars } = today;
  return h(
    "div",
    { class: "figures" },
    figure(
      "State",
      state,
      state === "stopped" ? prose("`tendle autopilot start`") : doing,
      ["halted", "failed"].includes(state) ? "warn" : "",
    ),
    figure("Turns today", count(turns), max_turns !== null && `of ${count(max_turns)}`),
    figure(
      "Spent today",
      dollars(today.dollars),
      max_dollars !== null && `of ${dollars(max_dollars)}`,
    ),
    figure(
      "Remembered",
      count(memory.stm + memory.ltm),
      `${count(memory.staged)} staged by dreams`,
    ),
  );
}

/** @param {Api.Autopilot} pilot */
function tasks({ session, tasks, epics }) {
  const path = `autopilots/${session}/tasks`;
  const pin = () =>
    ask({
      title: "Pin a task",
      body: field(
        "Task",
        "text",
        {},
        "It comes before the work that the autopilot finds by itself.",
      ),
      verb: "Pin",
      act: ({ text }) => post(path, { text }),
    });
  /** @type {(number: number, text: string) => void} */
  const drop = (number, text) =>
    ask({
      title: "Drop this task?",
      body: h("p", { class: "clamp" }, text),
      verb: "Drop",
      isDestructive: true,
      act: () => remove(path, { number: `${number}` }),
    });
  const rows = [
    ...tasks.map(({ number, text }) => [
      h("span", { class: "clamp grow" }, text),
      button("Drop…", () => drop(number, text), { key: number, class: "quiet" }),
    ]),
    ...epics.map(({ title, steps, done }) => [
      h("span", { class: "grow" }, title),
      badge(`${done} of ${steps.length} steps`),
    ]),
  ].map((row) => h("li", {}, h("div", { class: "facts" }, row)));
  return section(
    "Tasks",
    button("Pin a task…", pin, { class: "quiet" }),
    rows.length
      ? h("ul", { class: "card items" }, rows)
      : h("p", { class: "card blank" }, "Pin one, and the next turn takes it."),
  );
}

/** @param {string} name */
function open(name) {
  const path = `autopilots/${name}`;
  const [turns, changes, dreams] = ["turns", "changes", "dreams"].map((it) =>
    history(`${path}/${it}`),
  );

  /** @param {Api.Autopilot} pilot */
  const view = (pilot) => [
    figures(pilot),
    pilot.problem && h("div", { class: "card notice bad" }, failure(pilot.problem)),
    pilot.notes.map((note) => h("p", { class: "card notice warn" }, note)),
    h(
      "div",
      { class: "columns", key: name },
      h(
        "div",
        {},
        // The status has the cost of a turn that still runs.
        turns.view("Turns", "No turn yet.", (it) =>
          turn(it.number === pilot.turn?.number ? pilot.turn : it),
        ),
      ),
      h(
        "div",
        {},
        tasks(pilot),
        changes.view("Pull requests", "A turn that passes its checks opens one.", change),
        dreams.view("Dreams", "Once notes pile up, it drafts lessons from them.", (it) =>
          dream(path, it),
        ),
      ),
    ),
  ];
  return { name, view, resources: [turns, changes, dreams] };
}

const nothing = () =>
  empty(
    "autopilot",
    "No autopilot runs here",
    h(
      "p",
      {},
      "It works on a repository turn by turn, within a policy and a budget. In the checkout:",
    ),
    copyable("tendle autopilot setup"),
  );

/** @type {import("../routes.js").Opener} */
export function autopilotPage() {
  /** @type {import("../link/resource.js").Resource<Api.Autopilots>} */
  const all = resource(() => get("autopilots"), about("autopilot", "session", "usage"), REST_MS);
  /** @type {ReturnType<typeof open> | undefined} */
  let opened;
  return {
    view() {
      const pilots = all.value?.autopilots ?? [];
      const pilot = pilots.find((it) => it.session === opened?.name) ?? pilots.at(0);
      if (pilot?.session !== opened?.name) opened = pilot && open(pilot.session);
      const names = Object.fromEntries(pilots.map((it) => [it.session, it.session]));
      return [
        pageHead(
          "Autopilot",
          pilot
            ? [sessionLink(pilot.session), ` in ${pilot.checkout}`]
            : "A repository that looks after itself",
          pilots.length > 1 &&
            choice("Autopilot", names, opened?.name ?? "", (name) => {
              opened = open(name);
            }),
        ),
        loaded(all, ({ unreadable }) => [
          unreadable.map((it) => h("div", { class: "card notice bad" }, failure(it.error))),
          pilot ? opened?.view(pilot) : !unreadable.length && nothing(),
        ]),
      ];
    },
    get resources() {
      return [all, ...(opened?.resources ?? [])];
    },
  };
}
