// Follows a session's transcript or log, and fetches earlier pages as they are scrolled to.

import { pathOf, stream, UNREACHABLE } from "../../link/api.js";
import { fleet } from "../../link/fleet.js";
import { persist } from "../../link/persist.js";
import { holding, vacant } from "../../link/turns.js";
import { button } from "../../ui/button.js";
import { h } from "../../ui/dom.js";
import { redraw } from "../../ui/screen.js";
import { prose } from "../../ui/text.js";
import { complain, failure } from "../../ui/toasts.js";
import { Scrollback } from "./scrollback.js";

/** With the fleet's stream, that leaves two connections for requests. */
const LOCKS = [1, 2, 3].map((number) => `tendle.transcript.${number}`);
/** After so many new lines it begins again from the last page, and lets go of the rest. */
const MOST_FOLLOWED = 50_000;

/** @param {Api.Session} first */
export function transcript(first) {
  const path = pathOf(first, "transcript");
  const title = first.activity ? "Transcript" : "Log";
  const closed = new AbortController();
  /** @type {AbortController | undefined} Missing while it does not follow. */
  let following;
  /** @type {number | undefined} */
  let earlier;
  /** @type {Api.Failure | undefined} */
  let problem;
  let [isLoaded, isLive, isFetching, followed] = [false, !fleet.hasGivenUp, false, 0];
  const back = new Scrollback(title, { nearTop: fetchEarlier, moved: catchUp });

  async function fetchEarlier() {
    const before = earlier;
    if (before === undefined || isFetching) return;
    isFetching = true;
    try {
      /** @type {Api.Page[]} */
      const pages = [];
      for await (const page of stream(`${path}?before=${before}`)) pages.push(page);
      isFetching = false;
      if (earlier !== before) return;
      earlier = pages[0]?.earlier;
      back.prepend(pages.flatMap((page) => page.lines));
    } catch (error) {
      [isFetching, earlier] = [false, undefined];
      rest();
      complain(error);
    }
  }

  /** @param {Api.Page} page */
  const isKnown = ({ lines }) =>
    isLoaded && isLive && JSON.stringify(lines) === JSON.stringify(back.lines.slice(-lines.length));

  /** @type {(page: Api.Page, isFirst: boolean) => void} */
  function take(page, isFirst) {
    // A silence that was only that leaves the lines, and what is selected in them, alone.
    if (isFirst && followed <= MOST_FOLLOWED && isKnown(page)) return;
    // A fresh page takes the place of all lines, and must not pull a reader away from theirs.
    if (page.is_fresh && !back.isAtEnd) return rest();
    if (page.is_fresh || !back.lines.length) redraw();
    if (page.is_fresh) {
      [earlier, problem, isLoaded, isLive, followed] = [page.earlier, undefined, true, true, 0];
      return back.reset(page.lines);
    }
    back.append(page);
    followed += page.lines.length - page.retract;
    if (followed > MOST_FOLLOWED) reopen();
  }

  /** @param {Api.Failure} [cause] */
  function lost(cause) {
    isLive = false;
    problem = cause?.code === UNREACHABLE ? undefined : cause;
    redraw();
  }

  function rest() {
    following?.abort();
    following = undefined;
    redraw();
  }

  async function catchUp() {
    redraw();
    if (following || document.hidden || !back.isAtEnd) return;
    if (closed.signal.aborted || fleet.hasGivenUp) return;
    const mine = new AbortController();
    following = mine;
    await holding(await vacant(LOCKS), "take", mine.signal, (signal) =>
      persist({ open: (until) => stream(`${path}?follow=true`, until), take, lost }, signal),
    );
    if (following === mine) rest();
  }

  function reopen() {
    rest();
    catchUp();
  }

  function toEnd() {
    back.toEnd();
    catchUp();
  }

  const { signal } = closed;
  const onVisibility = () => (document.hidden ? rest() : catchUp());
  document.addEventListener("visibilitychange", onVisibility, { signal });
  addEventListener("focus", catchUp, { signal });
  addEventListener("online", reopen, { signal });
  catchUp();

  /** @param {Api.Session} session */
  function advice({ activity, terminal, name }) {
    if (activity) return "Nothing has been said yet. Give it an instruction below.";
    return terminal
      ? `\`tendle attach ${name}\` shows its terminal.`
      : "It has printed nothing yet.";
  }

  return {
    title,
    toEnd,
    /** @param {Api.Session} session */
    view: (session) =>
      h(
        "div",
        { class: "card transcript" },
        back.element,
        problem && h("div", { class: "notice bad", key: "problem" }, failure(problem)),
        isLoaded && !back.lines.length && h("p", { class: "blank" }, prose(advice(session))),
        !(back.isAtEnd && following) &&
          button(back.isAtEnd ? "Not live: follow here" : "Jump to the end", toEnd, {
            class: "latest",
          }),
      ),
    /** @type {import("../../link/fleet.js").Listener} The daemon is back, so waiting is over. */
    hear(events) {
      if (!events && !isLive) reopen();
    },
    close() {
      closed.abort();
      rest();
      back.close();
    },
  };
}
