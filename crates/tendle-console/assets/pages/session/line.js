// One line of a transcript, which the daemon has already parsed.

import { build, h } from "../../ui/dom.js";
import { outward, time } from "../../ui/text.js";

const STYLES = /** @type {const} */ (["strong", "emphasis", "code", "struck"]);

/** @param {Api.Span} span */
function styled(span) {
  const content = span.link ? outward(span.text) : span.text;
  const styles = STYLES.filter((style) => span[style]).join(" ");
  return styles ? h("span", { class: styles }, content) : content;
}

/** @param {Api.Line} line */
export const lineElement = ({ role, form, lead, spans, at }) =>
  build(
    h(
      "div",
      { class: `line by-${role} ${form}${at ? " first" : ""}` },
      lead && h("span", { class: "lead" }, lead),
      h("span", { class: "words" }, spans.map(styled)),
      at && ["instruction", "outcome", "note"].includes(role) && time(at),
    ),
  );
