// What is around every page.

import { post } from "./link/api.js";
import { countNeeds, fleet, reconnect, waitingApprovals } from "./link/fleet.js";
import { identity, isAdmin, isMember } from "./link/identity.js";
import { IS_LOOPBACK } from "./link/persist.js";
import { dropToken } from "./link/token.js";
import { ROUTES } from "./routes.js";
import { showShortcuts } from "./shortcuts.js";
import { copyable, empty } from "./ui/blocks.js";
import { button } from "./ui/button.js";
import { ask, dialogs } from "./ui/dialog.js";
import { h } from "./ui/dom.js";
import { cost, count } from "./ui/format.js";
import { icon } from "./ui/icons.js";
import { failure, toasts } from "./ui/toasts.js";

/** @import { Page, Route } from "./routes.js" */

const THEMES = ["system", "light", "dark"];
const root = document.documentElement.dataset;

function nextTheme() {
  root.theme = THEMES[(THEMES.indexOf(root.theme ?? "") + 1) % THEMES.length];
  localStorage.setItem("tendle.theme", root.theme);
}

const signOut = () =>
  ask({
    title: "Sign out?",
    body: h("p", {}, "Sessions go on. To come back, you need a new link from your terminal."),
    verb: "Sign out",
    async act() {
      await post("/console/sign-out");
      sessionStorage.clear();
      dropToken();
    },
  });

/** @param {Route} current */
function places(current) {
  /** @type {Record<string, number>} */
  const waiting = { fleet: countNeeds(), approvals: waitingApprovals().length };
  return ROUTES.filter(({ place }) => place !== "accounts" || isAdmin()).map(({ place, title }) =>
    h(
      "a",
      { key: place, href: `#/${place}`, "aria-current": place === current.place && "page" },
      icon(place),
      h("span", {}, title),
      waiting[place] > 0 && h("span", { class: "count" }, count(waiting[place])),
    ),
  );
}

/** @type {(name: import("./ui/icons.js").Icon, label: string, action: () => void) => import("./ui/dom.js").Child} */
const tool = (name, label, action) =>
  button([icon(name), h("span", {}, label)], action, { class: `quiet ${name}`, title: label });

function offline() {
  const advice = IS_LOOPBACK ? "; after a reboot or `daemon stop`, run `tendle console` again" : "";
  const hint = `what you see may be old${advice}`;
  const next = fleet.hasGivenUp ? "has stopped trying" : "is trying to reconnect";
  const message = `Disconnected. The console ${next}.`;
  const cause = fleet.cause?.code === "daemon_unreachable" ? undefined : fleet.cause;
  return h(
    "div",
    { class: "notice warn offline", key: "offline", role: "status" },
    failure(cause ? { ...cause, message: `Disconnected: ${cause.message}` } : { message, hint }),
    button(fleet.hasGivenUp ? "Try again" : "Try now", reconnect),
  );
}

const brand = () => h("span", { class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "tendle");

/** @type {(route: Route, page: Page) => import("./ui/dom.js").Child} */
export function frame(route, page) {
  const { whole, isLost } = fleet;
  const account = identity().value?.account;
  const main = { key: location.hash, class: `at-${route.place}`, tabindex: -1 };
  return [
    h(
      "header",
      { class: "rail" },
      brand(),
      h("nav", { "aria-label": "Pages" }, places(route)),
      whole && h("p", { class: "today faint" }, h("strong", {}, cost(whole.today)), " today"),
      h(
        "div",
        { class: "tools" },
        tool("theme", `Theme: ${root.theme}`, nextTheme),
        tool("shortcuts", "Shortcuts", showShortcuts),
        tool("leave", isMember(account) ? `Sign out ${account}` : "Sign out", signOut),
      ),
    ),
    isLost && offline(),
    h("main", { ...main, onscroll: page.moved }, whole && page.view(whole)),
    dialogs,
    toasts,
  ];
}

/** @type {(title: string, ...content: import("./ui/dom.js").Child[]) => import("./ui/dom.js").Child} */
export const doorway = (title, ...content) => [
  h("main", { class: "signed-out" }, brand(), empty("keys", title, content)),
  toasts,
];

/** @param {Api.Failure} [refusal] */
export const signedOut = (refusal) =>
  doorway(
    refusal ? "This link does not work" : "You are signed out",
    refusal && failure({ message: `${refusal.message}.`, hint: "" }),
    !IS_LOOPBACK && [
      h("p", {}, "If your terminal is not signed in to this server yet:"),
      copyable(`tendle login ${location.origin}`),
    ],
    h("p", {}, "This command opens the console with a new link, which works once:"),
    copyable("tendle console"),
  );
