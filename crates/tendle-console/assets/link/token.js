// The token that the one-time link was traded for. All tabs of the origin share it.

const KEY = "tendle.token";
let listener = () => {};

export const token = () => localStorage.getItem(KEY);

/** @param {string} value */
export const keepToken = (value) => localStorage.setItem(KEY, value);

export function dropToken() {
  localStorage.removeItem(KEY);
  listener();
}

/** @param {() => void} onChange It was dropped, or another tab has signed in or out. */
export function watchToken(onChange) {
  listener = onChange;
  addEventListener("storage", ({ key }) => (key === KEY || key === null) && onChange());
}
