// The box for an agent's instructions, or for a line to a program in a sandbox.

import { pathOf, post, randomId } from "../../link/api.js";
import { button } from "../../ui/button.js";
import { h, island } from "../../ui/dom.js";

/**
 * @param {Api.Session} first
 * @param {() => void} onSent
 */
export function composer(first, onSent) {
  const isAgent = Boolean(first.activity);
  const draft = `tendle.draft.${first.id}`;
  const box = island("textarea", {
    rows: 1,
    "aria-label": isAgent ? "Instruction" : "Input",
    placeholder: isAgent ? "Tell it what to do" : "Send it a line",
    "data-key": "i",
  });
  box.value = sessionStorage.getItem(draft) ?? "";
  // The same text keeps its id, so sending it again after a lost answer queues it once.
  let id = randomId();

  function edited() {
    id = randomId();
    if (box.value) sessionStorage.setItem(draft, box.value);
    else sessionStorage.removeItem(draft);
  }

  async function send() {
    const text = box.value;
    if (isAgent && !text.trim()) return;
    if (isAgent) await post(pathOf(first, "instructions"), { id, text });
    else await post(pathOf(first, "send"), { text });
    // More may have been typed meanwhile.
    if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
    edited();
    onSent();
  }

  box.oninput = edited;
  box.onkeydown = (event) => {
    // A phone's keyboard has no other way to begin a line.
    const breaksLine = event.shiftKey || matchMedia("(pointer: coarse)").matches;
    if (event.key !== "Enter" || event.isComposing || breaksLine) return;
    event.preventDefault();
    box.parentElement?.querySelector("button")?.click();
  };

  /** @param {Api.Session} session */
  return (session) => {
    const isRunning = session.state === "running";
    const isAtWork = isRunning && ["working", "waiting_approval"].includes(session.activity ?? "");
    const verb = isAgent && (isAtWork || !isRunning) ? "Queue" : "Send";
    return (
      (isAgent || (isRunning && session.isolation === "sandbox")) &&
      h(
        "div",
        { class: "composer", key: "composer" },
        box,
        button(verb, send, { key: "send", class: "primary" }),
        isAtWork &&
          button("Interrupt", () => post(pathOf(session, "interrupt")), { "data-steady": true }),
      )
    );
  };
}
