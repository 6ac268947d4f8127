// What a session is doing, and the orders that change it.

import { pathOf, post } from "../link/api.js";
import { button } from "../ui/button.js";
import { h } from "../ui/dom.js";
import { words } from "../ui/format.js";
import { inTerminal } from "../ui/in-terminal.js";
import { tell } from "../ui/toasts.js";

/** @type {Record<string, string>} */
const TONES = {
  working: "busy",
  starting: "busy",
  running: "good",
  ready: "good",
  "asks you": "warn",
  held: "warn",
  "at budget": "bad",
  paused: "warn",
  failed: "bad",
};

/** @type {Record<string, string | undefined>} */
const NEEDS = { approval: "asks you", held: "held", budget: "at budget" };

/**
 * What holds it up, or else what its agent does.
 * @param {Api.Session} session
 */
export const activityOf = ({ state, activity, needs }) =>
  NEEDS[needs[0]?.cause] ?? (state === "running" ? activity : undefined);

/** @param {Api.Session} session */
export function status(session) {
  const [state, doing] = [session.state, activityOf(session)];
  return h(
    "span",
    { class: `status ${TONES[doing ?? state] ?? ""}` },
    h("span", {}, state),
    doing && h("span", { class: "activity" }, words(doing)),
  );
}

/** @param {Api.Session} session */
export const isSuspended = ({ state }) => ["paused", "parked"].includes(state);

/** @param {Api.Session} session */
export const hasEnded = ({ state }) => ["registered", "stopped", "failed"].includes(state);

/** @param {Api.Restored} result */
export const whatCameBack = ({ restored, reason }) =>
  restored === "memory" ? "with its memory" : `from its files${reason ? `: ${reason}` : ""}`;

/**
 * The button that gets a session going, unless it is going.
 * @param {Api.Session} session
 */
export function goOn(session) {
  const props = { class: "primary", "data-steady": true };
  async function resume() {
    const result = await post(pathOf(session, "resume"), {});
    if (session.state === "parked") tell(`Woke ${session.name} ${whatCameBack(result)}.`);
  }
  if (isSuspended(session)) return button("Resume", resume, props);
  if (hasEnded(session) && session.isolation === "sandbox") {
    return button("Start", () => post(pathOf(session, "start"), {}), props);
  }
  const why = "On the host, a program starts with your environment, which only your terminal has.";
  const start = () =>
    inTerminal(`Start ${session.name}`, why, `tendle start ${session.name} --detach`);
  return hasEnded(session) && button("Start…", start);
}
