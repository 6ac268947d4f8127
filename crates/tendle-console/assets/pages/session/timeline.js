// A session's checkpoints, the newest first.

import { pathOf, post } from "../../link/api.js";
import { sessionNamed } from "../../link/fleet.js";
import { whatCameBack } from "../../parts/state.js";
import { badge, section } from "../../ui/blocks.js";
import { button } from "../../ui/button.js";
import { ask, field } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { size } from "../../ui/format.js";
import { portion } from "../../ui/portion.js";
import { sessionAddress, time } from "../../ui/text.js";
import { tell } from "../../ui/toasts.js";

/** @import { Child } from "../../ui/dom.js" */

/** @type {Record<string, string>} */
const CAUSES = {
  save: "Saved by hand",
  park: "Parked",
  periodic: "Saved on schedule",
  idle: "Parked when idle",
  budget: "Parked at its budget",
  fork: "Saved for a fork",
  restore: "Before a restore",
  turn: "After a turn",
  backup: "Saved for a backup",
};
const QUIET = { class: "quiet" };

/** @type {(session: Api.Session, checkpoint?: string) => void} */
function fork(session, checkpoint) {
  let number = 2;
  while (sessionNamed(`${session.name}-${number}`)) number += 1;
  const note = `The fork spends the budget of ${session.name}, which goes on as it is.`;
  ask({
    title: `Fork ${session.name} ${checkpoint ? `at checkpoint ${checkpoint}` : "as it is now"}`,
    body: field("Name", "name", { value: `${session.name}-${number}` }, note),
    verb: "Fork",
    async act({ name }) {
      const forked = await post(pathOf(session, "forks"), { names: [name], checkpoint });
      tell(`Forked ${name} ${whatCameBack(forked)}.`);
      location.hash = sessionAddress(name);
    },
  });
}

/** @type {(session: Api.Session, checkpoint: string, about: Child) => void} */
const restore = (session, checkpoint, about) =>
  ask({
    title: `Restore checkpoint ${checkpoint}?`,
    body: [
      about,
      h(
        "p",
        {},
        `${session.name} goes back to what it was then. What it is now is saved first. `,
        "Spend, decisions and effects outside the sandbox stay.",
      ),
    ],
    verb: "Restore",
    isDestructive: true,
    async act() {
      /** @type {Api.Restored} */
      const result = await post(pathOf(session, "restore"), { checkpoint });
      const undo = result.undo ? ` Checkpoint ${result.undo.id} undoes that.` : "";
      tell(`Restored ${session.name} ${whatCameBack(result)}.${undo}`);
    },
  });

/** @type {(session: Api.Session, checkpoint: Api.Checkpoint, queue?: Api.Queue) => Child} */
function point(session, { id, holds, at, cause, reason, bytes }, queue) {
  const turn = queue?.instructions.find((it) => it.checkpoint === id);
  const about = [
    h("p", { class: "facts" }, h("strong", {}, `${id}. ${CAUSES[cause] ?? cause}`), time(at)),
    turn && h("p", { class: "clamp faint" }, turn.text.slice(0, 300)),
  ];
  return h(
    "li",
    { key: id, "aria-label": `Checkpoint ${id}` },
    about,
    reason && cause !== "turn" && h("p", { class: "faint" }, `Only files: ${reason}`),
    h(
      "div",
      { class: "facts faint" },
      badge(holds, holds === "memory" ? "good" : ""),
      h("span", {}, size(bytes)),
      button("Restore…", () => restore(session, id, about), QUIET),
      button("Fork…", () => fork(session, id), QUIET),
    ),
  );
}

export function timeline() {
  const some = portion(6);
  /** @type {(session: Api.Session, checkpoints: Api.Checkpoint[], queue?: Api.Queue) => Child} */
  return (session, checkpoints, queue) =>
    section(
      "Checkpoints",
      [
        button("Save", () => post(pathOf(session, "checkpoints")), QUIET),
        button("Fork now…", () => fork(session), QUIET),
      ],
      checkpoints.length
        ? some(checkpoints.toReversed(), (shown) =>
            h(
              "ol",
              { class: "card timeline" },
              shown.map((it) => point(session, it, queue)),
            ),
          )
        : h("p", { class: "card blank" }, "Save one, to come back to it or to fork from it."),
    );
}
