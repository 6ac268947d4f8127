// The token that the one-time link was traded for. All tabs of the origin share it.

const KEY = "tendle.token";

export const token = () => localStorage.getItem(KEY);

/** @param {string} value */
export const keepToken = (value) => localStorage.setItem(KEY, value);

/** The reload leaves nothing of the account in the page. */
export function dropToken() {
  localStorage.removeItem(KEY);
  location.reload();
}

// Another tab has signed in, perhaps as somebody else, or out.
addEventListener("storage", ({ key }) => {
  if (key === KEY || key === null) location.reload();
});
