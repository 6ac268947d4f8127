import { get } from "./api.js";
import { about, resource } from "./resource.js";

/** @type {import("./resource.js").Resource<Api.Identity> | undefined} */
let known;

/** Whose console this is. */
export function identity() {
  known ??= resource(() => get("whoami"), about("account"));
  return known;
}

export const isAdmin = () => identity().value?.is_admin ?? false;
