import { h } from "./dom.js";

const OUTLINES = {
  fleet: "M3 5h2M3 10h2M3 15h2M8 5h9M8 10h9M8 15h9",
  approvals: "M10 2.5l6 2.3v4.7c0 3.8-2.4 6.5-6 8-3.6-1.5-6-4.2-6-8V4.8zM7.3 10l2 2 3.5-4",
  spend: "M4.5 16.5v-5M10 16.5v-13M15.5 16.5v-9",
  memory: "M5 3.5h10v13.5l-5-3.5-5 3.5z",
  autopilot: "M16.5 10a6.5 6.5 0 1 1-2.2-4.9M15 2v3.5h-3.5",
  keys: "M9.5 13a3.5 3.5 0 1 1-7 0 3.5 3.5 0 0 1 7 0zM8.5 10.5L16 3M13.5 5.5l3 3",
  accounts: "M13 6.5a3 3 0 1 1-6 0 3 3 0 0 1 6 0zM4 17c.5-3 2.8-4.5 6-4.5s5.5 1.5 6 4.5",
  theme: "M17 10a7 7 0 1 1-14 0 7 7 0 0 1 14 0zM10 3v14M10 7h6M10 10h7M10 13h6",
  shortcuts: "M2.5 5h15v10h-15zM6 8.5h.1M10 8.5h.1M14 8.5h.1M7 12h6",
  leave: "M8 3.5H4v13h4M8 10h9M14 7l3 3-3 3",
  done: "M4 10.5l4 4 8-9",
};

/** @typedef {keyof typeof OUTLINES} Icon */

/** @param {Icon} name */
export const icon = (name) =>
  h(
    "svg",
    { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" },
    h("path", { d: OUTLINES[name] }),
  );
