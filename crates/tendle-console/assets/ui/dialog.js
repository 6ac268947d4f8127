// Questions and confirmations. A refusal is shown in the dialog, beside what was typed.

import { asFailure } from "../link/api.js";
import { build, h, island, paint } from "./dom.js";
import { redraw } from "./screen.js";
import { failure } from "./toasts.js";

/** @import { Child, Props } from "./dom.js" */

export const dialogs = island("div", {});

/**
 * Without `act` it only informs.
 * @param {object} question
 * @param {string} question.title
 * @param {Child} question.body
 * @param {string} [question.verb]
 * @param {boolean} [question.isDestructive]
 * @param {(answers: Record<string, string>) => Promise<unknown>} [question.act]
 */
export function ask({ title, body, verb, isDestructive, act }) {
  const dialog = island("dialog", { class: "card", "aria-label": title });
  const refusal = island("div", { class: "refusal", role: "alert" });
  dialog.onclose = () => dialog.remove();

  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  async function onsubmit(event) {
    event.preventDefault();
    const form = event.currentTarget;
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    try {
      const answers = [...new FormData(form)].map(([name, value]) => [name, `${value}`.trim()]);
      await act?.(Object.fromEntries(answers));
      dialog.close();
    } catch (error) {
      paint(refusal, failure(asFailure(error)));
    }
    form.ariaBusy = null;
    redraw();
  }

  const leave = { type: "button", onclick: () => dialog.close() };
  const buttons = [
    h("button", leave, act ? "Cancel" : "Close"),
    act && h("button", { class: isDestructive ? "danger" : "primary" }, verb),
  ];
  const content = [h("h2", {}, title), body, refusal, h("div", { class: "actions" }, buttons)];
  dialog.append(build(h("form", { onsubmit }, content)));
  dialogs.append(dialog);
  dialog.showModal();
  dialog.querySelector("input")?.select();
}

/** @type {(label: string, name: string, props?: Props, note?: Child) => Child} */
export const field = (label, name, props, note) => [
  h(
    "label",
    {},
    label,
    h("input", { name, required: true, autocomplete: "off", autocapitalize: "off", ...props }),
  ),
  note && h("small", { class: "faint" }, note),
];

/** @type {(label: string, name: string, options: Record<string, string>) => Child} */
export const select = (label, name, options) =>
  h(
    "label",
    {},
    label,
    h(
      "select",
      { name },
      Object.entries(options).map(([value, text]) => h("option", { value }, text)),
    ),
  );

/** @type {(label: string, name: string, checked?: boolean) => Child} */
export const checkbox = (label, name, checked) =>
  h("label", { class: "check" }, h("input", { type: "checkbox", name, checked }), label);

export const DOLLARS = { type: "number", min: 0.000001, max: 1e9, step: "any" };

/** @param {string} typed */
export const micros = (typed) => Math.round(Number(typed) * 1e6);
