// One line of a transcript, which the daemon has already parsed.

import { build, h } from "../../ui/dom.js";
import { count } from "../../ui/format.js";
import { outward, time } from "../../ui/text.js";

/** Laying out a line of megabytes would freeze the tab. */
const LONGEST = 10_000;
const STYLES = /** @type {const} */ (["strong", "emphasis", "code", "struck"]);

/** @param {Api.Span[]} spans */
function shown(spans) {
  let room = LONGEST;
  const parts = spans.map((span) => {
    const text = span.text.slice(0, Math.max(0, room));
    room -= span.text.length;
    const content = span.link && room >= 0 ? outward(text) : text;
    const styles = STYLES.filter((style) => span[style]).join(" ");
    return text && styles ? h("span", { class: styles }, content) : content;
  });
  return [parts, room < 0 && h("mark", {}, `${count(-room)} more characters in tendle logs`)];
}

/** @param {Api.Line} line */
export const lineElement = ({ role, form, lead, spans, at }) =>
  build(
    h(
      "div",
      { class: `line by-${role} ${form}${at ? " first" : ""}` },
      lead && h("span", { class: "lead" }, lead),
      h("span", { class: "words" }, shown(spans)),
      at && ["instruction", "outcome", "note"].includes(role) && time(at),
    ),
  );
