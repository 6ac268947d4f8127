// An agent's instructions, and the choices when they are held.

import { pathOf, post } from "../../link/api.js";
import { badge, section } from "../../ui/blocks.js";
import { button } from "../../ui/button.js";
import { ask, field } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { portion } from "../../ui/portion.js";
import { sentence, time } from "../../ui/text.js";

/** @type {Record<string, string>} */
const TONES = { running: "busy", succeeded: "good", paused: "warn", failed: "bad", unknown: "bad" };
const UNFINISHED = ["running", "paused", "queued"];
const HOLD = { action: "hold" };

/** @type {(session: Api.Session, order: object) => Promise<unknown>} */
const steer = (session, order) => post(pathOf(session, "queue"), order);

/** @type {(session: Api.Session, order: object, title: string, verb: string, value?: string) => void} */
const withFinding = (session, order, title, verb, value) =>
  ask({
    title,
    body: field("Finding", "finding", { value }, "What you found, or why. It goes on the record."),
    verb,
    act: ({ finding }) => steer(session, { ...order, finding }),
  });

/**
 * A decision names the blocker that was shown, and is refused if another has taken its place.
 * @type {(session: Api.Session, queue: Api.Queue) => import("../../ui/dom.js").Child}
 */
export const hold = (session, { cause, finding, blocker = "" }) =>
  h(
    "article",
    { class: "card need warn", key: "hold", "aria-label": "The queue is held" },
    h(
      "div",
      { class: "what" },
      h("header", {}, h("strong", {}, "The queue is held")),
      h("p", {}, sentence(cause ?? "")),
      finding && h("p", { class: "faint" }, `Finding: ${finding}`),
    ),
    h(
      "div",
      { class: "actions" },
      button("Add a finding…", () => withFinding(session, HOLD, "Leave it held", "Record"), {
        class: "quiet",
      }),
      blocker &&
        button(`Retry instruction ${blocker}`, () => steer(session, { action: "retry", blocker }), {
          "data-steady": true,
        }),
      button(
        "Go on…",
        () =>
          withFinding(
            session,
            { action: "resume", blocker },
            "Go on with the queue",
            "Go on",
            blocker ? "" : "Nothing is wrong",
          ),
        {
          class: "primary",
        },
      ),
    ),
  );

/** @type {(session: Api.Session, instruction: Api.Instruction) => import("../../ui/dom.js").Child} */
function item(session, { id, text, state, at }) {
  const cancel = () =>
    ask({
      title: `Drop instruction ${id}?`,
      body: h("p", { class: "clamp" }, text),
      verb: "Drop",
      isDestructive: true,
      act: () => steer(session, { action: "cancel", id }),
    });
  return h(
    "li",
    { key: id },
    h("p", { class: "clamp" }, text.slice(0, 300)),
    h(
      "div",
      { class: "facts faint" },
      badge(state, TONES[state]),
      h("span", {}, `no. ${id}`),
      time(at),
      state === "queued" && button("Drop…", cancel, { class: "quiet" }),
    ),
  );
}

export function queuePanel() {
  const some = portion(4);
  /** @type {(session: Api.Session, queue: Api.Queue) => import("../../ui/dom.js").Child} */
  return (session, { instructions, held }) => {
    const ahead = instructions.filter((it) => UNFINISHED.includes(it.state));
    const ended = instructions.filter((it) => !UNFINISHED.includes(it.state)).reverse();
    const holdIt = () => withFinding(session, HOLD, "Start no further instruction", "Hold");
    return section(
      "Queue",
      !held && button("Hold…", holdIt, { class: "quiet" }),
      instructions.length
        ? some([...ahead, ...ended], (shown) =>
            h(
              "ul",
              { class: "card items" },
              shown.map((it) => item(session, it)),
            ),
          )
        : h("p", { class: "card blank" }, "Instructions wait here, and run one at a time."),
    );
  };
}
