import { asFailure } from "./api.js";

export const IS_LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(location.hostname);

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 10_000;
/** On loopback, a port that stays free can go to any user of the machine. */
const GIVE_UP_MS = (IS_LOOPBACK ? 2 : 60) * 60_000;
/** Beyond loopback a connection can die without a word, which only a new one shows. */
const SILENCE_MS = 45_000;
const ANSWER_MS = 15_000;

/**
 * @template Sent
 * @typedef {object} Reader
 * @property {(signal: AbortSignal) => AsyncIterable<Sent>} open Its first document comes at once.
 * @property {(sent: Sent, isFirst: boolean) => void} take
 * @property {(cause?: Api.Failure) => void} lost
 */

/**
 * Reads one connection to its end.
 * @template Sent
 * @param {Reader<Sent>} reader
 * @param {AbortSignal} signal
 */
async function attempt({ open, take }, signal) {
  const silence = new AbortController();
  let isHeard = false;
  let cause;
  let timer = IS_LOOPBACK ? undefined : setTimeout(() => silence.abort(), ANSWER_MS);
  try {
    for await (const sent of open(AbortSignal.any([signal, silence.signal]))) {
      if (signal.aborted) break;
      take(sent, !isHeard);
      isHeard = true;
      clearTimeout(timer);
      if (!IS_LOOPBACK) timer = setTimeout(() => document.hidden || silence.abort(), SILENCE_MS);
    }
  } catch (error) {
    cause = asFailure(error);
  }
  clearTimeout(timer);
  return { isHeard, cause, wasIdle: isHeard && silence.signal.aborted };
}

/**
 * Reads a stream again whenever it ends, until `signal` or until it has been away for long.
 * @template Sent
 * @param {Reader<Sent>} reader
 * @param {AbortSignal} signal
 */
export async function persist(reader, signal) {
  let [pause, deadline] = [FIRST_PAUSE_MS, Date.now() + GIVE_UP_MS];
  while (!signal.aborted && Date.now() < deadline) {
    const { isHeard, cause, wasIdle } = await attempt(reader, signal);
    if (isHeard) [pause, deadline] = [FIRST_PAUSE_MS, Date.now() + GIVE_UP_MS];
    if (signal.aborted || wasIdle) continue;
    reader.lost(cause);
    await new Promise((resolve) => setTimeout(resolve, pause));
    pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS);
  }
}
