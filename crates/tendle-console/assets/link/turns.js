// A browser gives an origin six connections for all its tabs, and each stream takes one. So tabs
// take turns, by locks. Plain http beyond localhost has no locks, and each tab is on its own there.

/**
 * Runs `work` while this tab has the lock. Its signal fires at `signal`, or when a tab takes over.
 * @param {string} name
 * @param {"take" | "wait"} manner
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => Promise<void>} work
 */
export async function holding(name, manner, signal, work) {
  if (!navigator.locks) return work(signal);
  const lost = new AbortController();
  const options = manner === "take" ? { steal: true } : { signal };
  await navigator.locks
    .request(name, options, () => work(AbortSignal.any([signal, lost.signal])))
    .catch(() => lost.abort());
}

/**
 * A lock that no tab has, or else the last of them.
 * @param {string[]} names
 */
export async function vacant(names) {
  const { held = [] } = (await navigator.locks?.query()) ?? {};
  return names.find((name) => held.every((lock) => lock.name !== name)) ?? names[names.length - 1];
}
