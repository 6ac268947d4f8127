// Signs in, and then keeps the page of the address on the screen.

import { frame, signedOut } from "./frame.js";
import { asFailure, post } from "./link/api.js";
import { countNeeds, fleet, watchFleet } from "./link/fleet.js";
import { identity } from "./link/identity.js";
import { keepToken, token } from "./link/token.js";
import { routeOf } from "./routes.js";
import { listenForShortcuts } from "./shortcuts.js";
import { dialogs } from "./ui/dialog.js";
import { redraw, show } from "./ui/screen.js";

const CODE = "#code=";

async function signIn() {
  const code = location.hash.slice(CODE.length);
  history.replaceState(null, "", location.pathname);
  try {
    keepToken((await post("/console/sign-in", { code })).token);
  } catch (error) {
    return asFailure(error);
  }
}

function run() {
  /** @type {import("./routes.js").Page | undefined} */
  let page;
  let title = "";

  function entitle() {
    const needs = countNeeds();
    const wanted = `${fleet.isLost ? "(offline) " : needs ? `(${needs}) ` : ""}${title} · tendle`;
    if (document.title !== wanted) document.title = wanted;
  }

  function navigate() {
    if (location.hash.startsWith(CODE)) return;
    const { route, name } = routeOf(location.hash);
    page?.close?.();
    for (const dialog of dialogs.querySelectorAll("dialog")) dialog.close();
    const opened = route.open(name);
    [page, title] = [opened, name || route.title];
    show(() => frame(route, opened));
    entitle();
    document.querySelector("main")?.focus();
  }

  addEventListener("hashchange", navigate);
  addEventListener("resize", () => page?.moved?.());
  // Memory and other people's accounts send no events, and may have been changed in a terminal.
  addEventListener("focus", () => {
    for (const each of page?.resources ?? []) each.hear();
  });
  listenForShortcuts();
  navigate();
  watchFleet((events) => {
    for (const each of [identity(), ...(page?.resources ?? [])]) each.hear(events);
    entitle();
    redraw();
  });
}

// A new link that is pasted into this tab changes only the fragment.
addEventListener("hashchange", () => location.hash.startsWith(CODE) && location.reload());
const refusal = location.hash.startsWith(CODE) ? await signIn() : undefined;
if (token()) run();
else show(() => signedOut(refusal));
