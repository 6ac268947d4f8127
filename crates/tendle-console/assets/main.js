// Signs in, and then keeps the page of the address on the screen. Only a person loads the page
// again, since its port may have gone to somebody else.

import { frame, signedOut } from "./frame.js";
import { countNeeds, fleet, watchFleet } from "./link/fleet.js";
import { forgetIdentity, identity } from "./link/identity.js";
import { token, watchToken } from "./link/token.js";
import { routeOf } from "./routes.js";
import { listenForShortcuts } from "./shortcuts.js";
import { signIn } from "./sign-in.js";
import { dialogs } from "./ui/dialog.js";
import { redraw, show } from "./ui/screen.js";
import { dismissFailures, toasts } from "./ui/toasts.js";

const CODE = "#code=";

/** @param {AbortSignal} signal Ends it, and leaves nothing of the account in the page. */
function run(signal) {
  /** @type {import("./routes.js").Page | undefined} */
  let page;
  let title = "";

  function entitle() {
    const needs = countNeeds();
    const wanted = `${fleet.isLost ? "(offline) " : needs ? `(${needs}) ` : ""}${title} · tendle`;
    if (document.title !== wanted) document.title = wanted;
  }

  function leave() {
    page?.close?.();
    dismissFailures();
    for (const dialog of dialogs.querySelectorAll("dialog")) dialog.close();
  }

  function navigate() {
    if (location.hash.startsWith(CODE)) return;
    const { route, name } = routeOf(location.hash);
    leave();
    const opened = route.open(name);
    [page, title] = [opened, name || route.title];
    show(() => frame(route, opened));
    entitle();
    document.querySelector("main")?.focus();
  }

  // Memory and other people's accounts send no events, and may have been changed in a terminal.
  function refresh() {
    for (const each of page?.resources ?? []) each.hear();
  }

  addEventListener("hashchange", navigate, { signal });
  addEventListener("resize", () => page?.moved?.(), { signal });
  addEventListener("focus", refresh, { signal });
  signal.addEventListener("abort", () => {
    leave();
    forgetIdentity();
    toasts.replaceChildren();
    document.title = "tendle";
  });
  listenForShortcuts(signal);
  navigate();
  watchFleet(signal, (events) => {
    for (const each of [identity(), ...(page?.resources ?? [])]) each.hear(events);
    entitle();
    redraw();
  });
}

let visit = new AbortController();

/** @param {Api.Failure} [refusal] */
function begin(refusal) {
  visit.abort();
  visit = new AbortController();
  if (token()) run(visit.signal);
  else show(() => signedOut(refusal));
}

// A new link that is pasted into this tab changes only the fragment.
addEventListener("hashchange", () => location.hash.startsWith(CODE) && location.reload());
const code = location.hash.startsWith(CODE) && location.hash.slice(CODE.length);
if (code !== false) history.replaceState(null, "", location.pathname);
begin(code ? await signIn(code) : undefined);
watchToken(begin);
