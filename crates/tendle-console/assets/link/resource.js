import { redraw } from "../ui/screen.js";
import { asFailure, UNREACHABLE } from "./api.js";
import { fleet } from "./fleet.js";

/**
 * @template T
 * @typedef {object} Resource
 * @property {T | undefined} value
 * @property {Api.Failure | undefined} error
 * @property {boolean} isAway It could not be loaded, since the daemon is.
 * @property {() => Promise<void>} reload
 * @property {import("./fleet.js").Listener} hear
 */

/**
 * A document that is fetched now, and again after each event that may have changed it.
 * @template T
 * @param {() => Promise<T>} load
 * @param {(event: Api.Event) => boolean} isChangedBy
 * @param {number} restMs The least time between two loads, for one that is costly.
 * @returns {Resource<T>}
 */
export function resource(load, isChangedBy, restMs = 0) {
  let isLoading = false;
  let isStale = false;
  /** @type {Resource<T>} */
  const self = {
    value: undefined,
    error: undefined,
    isAway: false,
    async reload() {
      isStale = true;
      if (isLoading) return;
      isLoading = true;
      while (isStale) {
        isStale = false;
        try {
          [self.value, self.error, self.isAway] = [await load(), undefined, false];
        } catch (error) {
          const failure = asFailure(error);
          // The frame says that already, and the next connection loads it again.
          self.isAway = failure.code === UNREACHABLE && fleet.isLost;
          self.error = self.isAway ? undefined : failure;
        }
        redraw();
        if (restMs) await new Promise((resolve) => setTimeout(resolve, restMs));
      }
      isLoading = false;
    },
    hear(events) {
      // A hidden tab hears of everything again when it is shown.
      if (document.hidden || fleet.hasGivenUp) return;
      if (!events || events.some(isChangedBy)) self.reload();
    },
  };
  self.reload();
  return self;
}

/** @type {(...topics: string[]) => (event: Api.Event) => boolean} */
export const about =
  (...topics) =>
  (event) =>
    topics.includes(event.kind.split(".")[0]);
