import { accountsPage } from "./pages/accounts.js";
import { approvalsPage } from "./pages/approvals.js";
import { autopilotPage } from "./pages/autopilot.js";
import { fleetPage } from "./pages/fleet.js";
import { keysPage } from "./pages/keys.js";
import { memoryPage } from "./pages/memory.js";
import { sessionPage } from "./pages/session.js";
import { spendPage } from "./pages/spend.js";

/**
 * @typedef {object} Page
 * @property {(whole: Api.Whole) => import("./ui/dom.js").Child} view
 * @property {{ hear: import("./link/fleet.js").Listener }[]} [resources]
 * @property {() => void} [moved] It was scrolled or resized.
 * @property {() => void} [close]
 *
 * @typedef {(name: string) => Page} Opener
 *
 * @typedef {object} Route
 * @property {import("./ui/icons.js").Icon} place
 * @property {string} title
 * @property {string} key What follows `g`.
 * @property {Opener} open
 */

/** @type {Route[]} */
export const ROUTES = [
  { place: "fleet", title: "Fleet", key: "f", open: fleetPage },
  { place: "approvals", title: "Approvals", key: "a", open: approvalsPage },
  { place: "spend", title: "Spend", key: "s", open: spendPage },
  { place: "memory", title: "Memory", key: "m", open: memoryPage },
  { place: "autopilot", title: "Autopilot", key: "p", open: autopilotPage },
  { place: "keys", title: "Keys", key: "k", open: keysPage },
  { place: "accounts", title: "Accounts", key: "t", open: accountsPage },
];

/** @param {string} fragment */
export function routeOf(fragment) {
  const [, place, name] = fragment.split("/");
  const [home] = ROUTES;
  if (place === "sessions" && name) return { route: { ...home, open: sessionPage }, name };
  return { route: ROUTES.find((it) => it.place === place) ?? home, name: "" };
}
