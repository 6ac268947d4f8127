import { asFailure } from "./api.js";

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 10_000;

/**
 * Reads a stream again whenever it ends, until `signal`. The pause grows while nothing arrives.
 * @template Sent
 * @param {() => AsyncIterable<Sent>} open
 * @param {AbortSignal} signal
 * @param {(sent: Sent, isFirst: boolean) => void} take
 * @param {(cause?: Api.Failure) => void} lost
 */
export async function persist(open, signal, take, lost) {
  for (
    let pause = FIRST_PAUSE_MS;
    !signal.aborted;
    pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS)
  ) {
    let isFirst = true;
    let cause;
    try {
      for await (const sent of open()) {
        if (signal.aborted) return;
        take(sent, isFirst);
        [isFirst, pause] = [false, FIRST_PAUSE_MS];
      }
    } catch (error) {
      cause = asFailure(error);
    }
    if (signal.aborted) return;
    lost(cause);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
