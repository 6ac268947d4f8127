// Every session, kept current by the fleet stream. One tab reads it, and passes it on to the others.

import { randomId, stream } from "./api.js";
import { persist } from "./persist.js";
import { holding } from "./turns.js";

/**
 * Without events, anything may have changed.
 * @typedef {(events?: Api.Event[]) => void} Listener
 * @typedef {{ reader: string, update?: Api.Update, isFirst?: boolean, cause?: Api.Failure }} News
 */

export const fleet = {
  /** @type {Api.Session[]} Those that need a person first. */
  sessions: [],
  /** @type {Api.Whole | undefined} Missing until the first update. */
  whole: undefined,
  isLost: false,
  /** @type {Api.Failure | undefined} */
  cause: undefined,
};

/** @type {Map<string, Api.Session>} */
const byId = new Map();
const tabs = new BroadcastChannel("tendle.fleet");
let currentReader = "";
let turn = new AbortController();
/** @type {Listener} */
let listener = () => {};

/** @param {News} news */
function hear({ reader, update, isFirst, cause }) {
  if (isFirst) {
    currentReader = reader;
    byId.clear();
  }
  if (update && reader !== currentReader) return;
  Object.assign(fleet, { isLost: !update, cause });
  if (update) {
    for (const id of update.removed) byId.delete(id);
    for (const session of update.sessions) byId.set(session.id, session);
    fleet.sessions = [...byId.values()].sort(
      (a, b) => a.rank - b.rank || (a.name < b.name ? -1 : 1),
    );
    fleet.whole = update.whole;
  }
  listener(isFirst ? undefined : (update?.events ?? []));
}

/** @param {AbortSignal} signal */
function read(signal) {
  const reader = randomId();
  /** @param {News} news */
  const spread = (news) => {
    hear(news);
    tabs.postMessage(news);
  };
  return persist(
    () => stream("fleet", signal),
    signal,
    (update, isFirst) => spread({ reader, update, isFirst }),
    (it) => spread({ reader, cause: it && { code: it.code, message: it.message, hint: it.hint } }),
  );
}

/** Takes over the reading, and after another tab has done so, waits for that one to close. */
export async function reconnect() {
  turn.abort();
  turn = new AbortController();
  const { signal } = turn;
  await holding("tendle.fleet", "take", signal, read);
  while (!signal.aborted) await holding("tendle.fleet", "wait", signal, read);
}

/** @param {Listener} onChange */
export function watchFleet(onChange) {
  listener = onChange;
  tabs.onmessage = ({ data }) => hear(data);
  // A phone freezes hidden tabs, and their connections die without a word.
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden) reconnect();
    else if (!navigator.locks) turn.abort();
  });
  addEventListener("online", reconnect);
  reconnect();
}

/** @param {string} name */
export const sessionNamed = (name) => fleet.sessions.find((it) => it.name === name);

export const needy = () => fleet.sessions.filter((it) => it.needs.length);

export const countNeeds = () => needy().length + (fleet.whole?.attention.length ?? 0);

/** The oldest first, so that a new one moves none. */
export const waitingApprovals = () =>
  fleet.sessions.flatMap((it) => it.approvals).sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
