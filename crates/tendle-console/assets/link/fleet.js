// Every session, kept current by the fleet stream. One tab reads it, and passes it on to the others.

import { randomId, stream } from "./api.js";
import { IS_LOOPBACK, persist } from "./persist.js";
import { holding } from "./turns.js";

/**
 * Without events, anything may have changed.
 * @typedef {(events?: Api.Event[]) => void} Listener
 * @typedef {{ reader: string, update?: Api.Update, isFirst?: boolean, cause?: Api.Failure, hasGivenUp?: boolean }} News
 */

export const fleet = {
  /** @type {Api.Session[]} Those that need a person first. */
  sessions: [],
  /** @type {Api.Whole | undefined} Missing until the first update. */
  whole: undefined,
  isLost: false,
  /** No tab tries to reconnect any more. */
  hasGivenUp: false,
  /** @type {Api.Failure | undefined} */
  cause: undefined,
};

/** @type {Map<string, Api.Session>} */
const byId = new Map();
const tabs = new BroadcastChannel("tendle.fleet");
const HIDDEN = "hidden";
let currentReader = "";
let turn = new AbortController();
/** @type {Listener} */
let listener = () => {};

/** @param {News} news */
function hear({ reader, update, isFirst, cause, hasGivenUp = false }) {
  if (isFirst) {
    currentReader = reader;
    byId.clear();
  }
  if (update && reader !== currentReader) return;
  if (hasGivenUp) turn.abort();
  else if (fleet.hasGivenUp) takeTurns("wait");
  Object.assign(fleet, { isLost: !update, cause, hasGivenUp });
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
async function read(signal) {
  const reader = randomId();
  /** @param {News} news */
  const spread = (news) => {
    hear(news);
    tabs.postMessage(news);
  };
  await persist(
    {
      open: (until) => stream("fleet", until),
      take: (update, isFirst) => spread({ reader, update, isFirst }),
      lost: (it) =>
        spread({ reader, cause: it && { code: it.code, message: it.message, hint: it.hint } }),
    },
    signal,
  );
  if (!signal.aborted) spread({ reader, hasGivenUp: true });
}

/**
 * After another tab has taken over the reading, waits for that one to close.
 * @param {"take" | "wait"} manner
 */
async function takeTurns(manner) {
  turn.abort();
  turn = new AbortController();
  const { signal } = turn;
  await holding("tendle.fleet", manner, signal, read);
  while (!signal.aborted) await holding("tendle.fleet", "wait", signal, read);
}

export function reconnect() {
  fleet.hasGivenUp = false;
  takeTurns("take");
}

/** On loopback, only a person tries again. */
function recheck() {
  if (!document.hidden && !(fleet.hasGivenUp && IS_LOOPBACK)) reconnect();
}

function onVisibility() {
  // A phone freezes hidden tabs, and their connections die without a word.
  if (!document.hidden) recheck();
  else if (!navigator.locks) turn.abort();
  // A hidden reader does not doubt a silence, so a visible tab takes over.
  else if (!IS_LOOPBACK) tabs.postMessage(HIDDEN);
}

/** @type {(signal: AbortSignal, onChange: Listener) => void} */
export function watchFleet(signal, onChange) {
  listener = onChange;
  tabs.addEventListener("message", ({ data }) => (data === HIDDEN ? recheck() : hear(data)), {
    signal,
  });
  document.addEventListener("visibilitychange", onVisibility, { signal });
  addEventListener("online", recheck, { signal });
  signal.addEventListener("abort", () => {
    turn.abort();
    byId.clear();
    currentReader = "";
    Object.assign(fleet, { sessions: [], whole: undefined, isLost: false });
  });
  reconnect();
}

/** @param {string} name */
export const sessionNamed = (name) => fleet.sessions.find((it) => it.name === name);

export const needy = () => fleet.sessions.filter((it) => it.needs.length);

export const countNeeds = () => needy().length + (fleet.whole?.attention.length ?? 0);

/** The oldest first, so that a new one moves none. */
export const waitingApprovals = () =>
  fleet.sessions.flatMap((it) => it.approvals).sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
