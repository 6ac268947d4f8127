import { get } from "./api.js";
import { about, resource } from "./resource.js";

/** @type {import("./resource.js").Resource<Api.Identity> | undefined} */
let known;

/** Whose console this is. */
export function identity() {
  known ??= resource(() => get("whoami"), about("account"));
  return known;
}

export function forgetIdentity() {
  known = undefined;
}

/** @param {string} [account] Of a team, and not the machine's own user. */
export const isMember = (account) => Boolean(account) && account !== "local";

export const isAdmin = () => identity().value?.is_admin ?? false;
