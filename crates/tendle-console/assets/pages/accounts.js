// An administrator's view of a team.

import { get, post, randomId } from "../link/api.js";
import { identity } from "../link/identity.js";
import { about, resource } from "../link/resource.js";
import { badge, copyable, empty, loaded, pageHead, table } from "../ui/blocks.js";
import { button } from "../ui/button.js";
import { ask, DOLLARS, field, micros, select } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { count, dollars, plural } from "../ui/format.js";
import { inTerminal } from "../ui/in-terminal.js";

const QUIET = { class: "quiet" };
const KINDS = { free: "Free, which expires after 90 days", paid: "Paid" };

const invite = () =>
  inTerminal(
    "Invite a member",
    "The console makes no link that signs in.",
    "tendle account invite NAME",
  );

/** @param {string} [account] */
async function showLimits(account) {
  /** @type {{ limits: Record<string, string> }} */
  const { limits } = await get("limits", account ? { account } : undefined);
  const pairs = Object.entries(limits).map(([name, value]) => [
    h("dt", {}, name),
    h("dd", {}, value || "none"),
  ]);
  ask({
    title: `Limits of ${account ?? "all members"}`,
    body: [
      h("dl", { class: "pairs" }, pairs),
      h("p", {}, "To change one:"),
      copyable(`tendle account limits ${account ? `${account} ` : ""}--set sessions=4`),
    ],
  });
}

/** @type {(account: Api.Account, reload: () => unknown) => import("../ui/dom.js").Child} */
function orders({ name, is_admin, is_disabled, credit }, reload) {
  function grant() {
    // One id for the dialog, so that a second try after a lost answer adds nothing.
    const id = `console-${randomId()}`;
    ask({
      title: `Grant ${name} credit`,
      body: [field("Dollars", "amount", DOLLARS), select("Kind", "kind", KINDS)],
      verb: "Grant",
      act: ({ amount, kind }) =>
        post("credit/grants", { account: name, id, kind, dollars: micros(amount) }).then(reload),
    });
  }
  const disable = () =>
    ask({
      title: `Disable ${name}?`,
      body: h(
        "p",
        {},
        "Its tokens and links are revoked. Enabling it brings back only its password.",
      ),
      verb: "Disable",
      isDestructive: true,
      act: () => post(`accounts/${name}/disable`).then(reload),
    });
  const enable = () => post(`accounts/${name}/enable`).then(reload);
  return h(
    "div",
    { class: "actions" },
    credit !== null && button("Grant…", grant, QUIET),
    !is_admin && button("Limits…", () => showLimits(name), QUIET),
    name !== identity().value?.account &&
      (is_disabled ? button("Enable", enable, QUIET) : button("Disable…", disable, QUIET)),
  );
}

/** @type {(accounts: Api.Account[], reload: () => unknown) => import("../ui/dom.js").Child} */
const accountTable = (accounts, reload) =>
  table(
    ["Account", "Sessions", "#Spent", "#Credit", ""],
    accounts.map((it) => {
      const states = Object.values(it.sessions);
      const running = states.filter((state) => state === "running").length;
      const marks = [
        it.is_admin && badge("administrator"),
        it.is_disabled && badge("disabled", "bad"),
        it.pending && badge(it.pending === "no_link" ? "needs a new link" : it.pending),
      ];
      return {
        key: it.name,
        cells: [
          h("div", { class: "facts" }, h("strong", {}, it.name), marks),
          `${count(running)} running of ${count(states.length)}`,
          dollars(it.dollars),
          it.credit === null ? "off" : dollars(it.credit),
          orders(it, reload),
        ],
      };
    }),
  );

const noTeam = () =>
  empty(
    "accounts",
    "Only you are here",
    h("p", {}, "A team shares this machine's sandboxes and keys, each with an account and limits:"),
    copyable("tendle serve"),
  );

/** @type {import("../routes.js").Opener} */
export function accountsPage() {
  /** @type {import("../link/resource.js").Resource<{ accounts: Api.Account[] }>} */
  const list = resource(() => get("accounts"), about("account", "credit"));
  return {
    view() {
      const known = list.value?.accounts.length;
      return [
        pageHead(
          "Accounts",
          known ? plural(known, "account") : "Of a team's server",
          Boolean(known) && [
            button("Refresh", list.reload),
            button("Limits of all…", () => showLimits()),
            button("Invite…", invite, { class: "primary" }),
          ],
        ),
        loaded(list, ({ accounts }) => (known ? accountTable(accounts, list.reload) : noTeam())),
      ];
    },
    resources: [list],
  };
}
