// Trades a link's code for a token.

import { doorway } from "./frame.js";
import { asFailure, post, withToken } from "./link/api.js";
import { isMember } from "./link/identity.js";
import { keepToken, token } from "./link/token.js";
import { button } from "./ui/button.js";
import { h } from "./ui/dom.js";
import { show } from "./ui/screen.js";

/** @type {(secret: string) => Promise<string>} */
const accountOf = async (secret) => (await withToken(secret, "GET", "whoami")).account;

/** @type {(account: string, current?: string) => Promise<boolean>} */
const isWanted = (account, current) =>
  new Promise((resolve) =>
    show(() =>
      doorway(
        `Sign in as ${account}?`,
        current && h("p", {}, `You are signed in as ${current}.`),
        h("p", {}, `Go on only if you are ${account}, who gets every key that you add here.`),
        h(
          "div",
          { class: "actions" },
          button("Cancel", () => resolve(false)),
          button(`Sign in as ${account}`, () => resolve(true), {
            class: "primary",
            "data-steady": true,
          }),
        ),
      ),
    ),
  );

/**
 * Any member can send a link for their own account, and a page cannot tell where a link came from.
 * @param {string} code
 * @returns {Promise<Api.Failure | undefined>} Why the link does not work.
 */
export async function signIn(code) {
  try {
    const [held, offered] = [token(), (await post("/console/sign-in", { code })).token];
    const account = await accountOf(offered);
    const current = held ? await accountOf(held).catch(() => undefined) : undefined;
    if (!isMember(account) || account === current || (await isWanted(account, current))) {
      keepToken(offered);
    } else await withToken(offered, "POST", "/console/sign-out");
  } catch (error) {
    return asFailure(error);
  }
}
