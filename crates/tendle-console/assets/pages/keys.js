// Provider keys, and the account's credit.

import { get, post, Refusal, remove } from "../link/api.js";
import { isAdmin, isMember } from "../link/identity.js";
import { about, resource } from "../link/resource.js";
import { badge, empty, figure, loaded, pageHead, section, table } from "../ui/blocks.js";
import { button } from "../ui/button.js";
import { ask, field, select } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { dollars, plural } from "../ui/format.js";
import { outward, time } from "../ui/text.js";

/** @import { Resource } from "../link/resource.js" */

const NAMES = {
  anthropic: "Anthropic",
  openai: "OpenAI",
  gemini: "Gemini",
  openrouter: "OpenRouter",
};
/** @type {Record<string, string>} */
const ADDRESSES = {
  anthropic: "https://api.anthropic.com",
  openai: "https://api.openai.com/v1",
  gemini: "https://generativelanguage.googleapis.com",
  openrouter: "https://openrouter.ai/api/v1",
};
const OPTIONAL = { required: false };

async function addKey() {
  /** @type {Api.Identity} */
  const { account } = await get("whoami");
  ask({
    title: isMember(account) ? `Add a key to the account ${account}` : "Add a key",
    body: [
      select("Provider", "provider", NAMES),
      field(
        "Secret",
        "secret",
        { type: "password" },
        "It is never shown again, or given to a session.",
      ),
      field("Name", "name", { ...OPTIONAL, placeholder: "Optional" }),
      field("Address", "address", { ...OPTIONAL, type: "url", placeholder: "Optional" }),
    ],
    verb: "Add key",
    act: ({ provider, secret, name, address }) =>
      post("keys", {
        name: name || provider,
        credential: { provider, secret, base_url: address || ADDRESSES[provider] },
      }),
  });
}

/** @param {Api.Key} key */
const removeKey = ({ name }) =>
  ask({
    title: `Remove the key ${name}?`,
    body: h("p", {}, "Its secret is deleted here. It stays valid with its provider."),
    verb: "Remove",
    isDestructive: true,
    act: () => remove(`keys/${name}`),
  });

/** @param {Api.Key[]} keys */
const keyTable = (keys) =>
  table(
    ["Key", "Provider", "Address", "Used by", "Added", ""],
    keys.map((key) => ({
      key: key.name,
      cells: [
        [h("strong", {}, key.name), " ", key.is_shared && badge("shared", "good")],
        key.provider,
        key.base_url,
        plural(key.sessions.length, "session"),
        time(key.added_at),
        (!key.is_shared || isAdmin()) &&
          button("Remove…", () => removeKey(key), { class: "quiet" }),
      ],
    })),
  );

const noKeys = () =>
  empty(
    "keys",
    "No keys yet",
    h(
      "p",
      {},
      "Add a provider's key. tendle puts it on each model call, so no agent ever sees it.",
    ),
  );

/** @returns {Promise<Api.Balance | undefined>} Nothing where credit is off, or for the machine's own user. */
const loadCredit = () =>
  get("credit").catch((error) => {
    if (!(error instanceof Refusal && ["wrong_state", "usage"].includes(error.code))) throw error;
  });

/** @param {Api.Balance} credit */
function creditOf({ balance, owed, grants, top_up_url }) {
  const more = top_up_url ? outward(top_up_url, "Top up") : "An administrator grants more";
  const rows = grants.toReversed().map((it) => ({
    key: it.id,
    cells: [
      it.id,
      it.kind,
      time(it.at),
      it.expires_at ? time(it.expires_at) : "never",
      dollars(it.dollars),
      dollars(it.left),
    ],
  }));
  return section(
    "Credit",
    null,
    h(
      "div",
      { class: "figures" },
      figure("Left for shared keys", dollars(balance), more, balance ? "" : "warn"),
      owed > 0 && figure("Owed", dollars(owed), "The next grant pays it", "warn"),
    ),
    rows.length > 0 && table(["Grant", "Kind", "Given", "Expires", "#Amount", "#Left"], rows),
  );
}

/** @type {import("../routes.js").Opener} */
export function keysPage() {
  /** @type {Resource<{ keys: Api.Key[] }>} */
  const list = resource(() => get("keys"), about("key", "session"), 100);
  const credit = resource(loadCredit, about("credit", "usage"), 500);
  return {
    view: () => [
      pageHead(
        "Keys",
        "What pays for model calls",
        button("Add a key…", addKey, { class: "primary" }),
      ),
      loaded(list, ({ keys }) => (keys.length ? keyTable(keys) : noKeys())),
      loaded(credit, (it) => it && creditOf(it)),
    ],
    resources: [list, credit],
  };
}
