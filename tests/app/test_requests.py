"""A permission request is answered by a key that was meant for it, and by no other."""

from contextlib import closing

import pytest

from app.driver import (
    END,
    ENTER,
    ESCAPE,
    TAB,
    App,
    Opener,
    ctrl,
    instructions,
    pasted,
    requests,
    start_agent,
)
from harness.tendle import SESSION, Tendle
from provider.server import Provider

OFFER = "y allow once"


def test_y_allows_once_n_denies_and_d_shows_the_diff(window: App) -> None:
    folder = window.tendle.workspace
    (folder / "a").write_text("old\n")
    window.tendle.do("tell", SESSION, "write a new;; run touch b")
    window.see(OFFER, "edit: a")
    window.type("d")
    window.see("job asks, in full", "@@", OFFER)
    colours = {window.cell(text).fg for text in ("│ -old", "-old", "+new")}
    assert len(colours) == 3
    window.type("y")
    window.see("Allowed once: edit: a", "execute: touch b", OFFER)
    window.type("n")
    window.see("✓ instruction 1")
    assert ((folder / "a").read_text(), (folder / "b").exists()) == ("new\n", False)


def test_typing_and_pasting_answer_nothing(window: App) -> None:
    window.type("and ")
    window.see("> and")
    window.tendle.do("tell", SESSION, "run touch a")
    window.see("It asks", "Tab to answer")
    window.type("yes, not done")
    window.see("> and yes, not done")

    window.type(ctrl("c") + TAB)
    window.see(OFFER)
    window.type(pasted("y"))
    window.see("> y\n", "Tab to answer")
    assert requests(window.tendle) == ["execute: touch a"]

    window.type(TAB)
    window.see(OFFER)
    assert not window.shows("> y\n")
    window.type("y")
    window.see("✓ instruction 1", "> y\n")


def test_a_second_y_does_not_answer_the_next_request(window: App) -> None:
    window.tendle.do("tell", SESSION, "run touch a;; run touch b")
    window.see(OFFER)
    window.type(f"y{ENTER}y")
    window.see("│ execute: touch b", "> y\n", "Tab to answer")
    assert requests(window.tendle) == ["execute: touch b"]


@pytest.mark.parametrize("sentence", ["yes, but later", "no, the other file", "do not"])
def test_a_sentence_that_begins_with_a_key_is_a_sentence(window: App, sentence: str) -> None:
    window.tendle.do("tell", SESSION, "run touch a")
    window.see(OFFER)
    assert not window.shows("An instruction, or")
    window.type(sentence + ENTER)
    window.see("+1 queued", OFFER)
    assert instructions(window.tendle)[1:] == [sentence]
    assert requests(window.tendle) == ["execute: touch a"]


def test_escape_takes_an_answer_back(window: App) -> None:
    window.tendle.do("tell", SESSION, "run touch a")
    window.see(OFFER)
    window.type("y" + ESCAPE)
    window.see("Nothing was answered", OFFER)
    window.type("n")
    window.see("Denied: execute: touch a")


def test_after_tab_the_keys_type_however_long_one_thinks(window: App) -> None:
    window.tendle.do("tell", SESSION, "run touch a;; sleep 2500;; run touch b")
    window.see(OFFER)
    window.type(TAB)
    window.see("Tab to answer")
    window.tendle.do("deny", window.tendle.report("approvals")["approvals"][0]["id"])
    window.see("│ execute: touch b")
    # Another window has seen the request for long enough to be offered it.
    with closing(App(window.tendle)) as other:
        other.open(SESSION)
        other.see(OFFER)
    window.type("y")
    window.see("> y\n", "Tab to answer")


def test_the_answer_about_a_host_says_that_it_lasts(
    sandbox: Tendle, provider: Provider, open_app: Opener
) -> None:
    start_agent(sandbox)
    app = open_app(sandbox)
    app.open(SESSION)
    port = provider.url.rpartition(":")[2]
    for host, key, said in [
        ("localhost", "n", "Added the rule `deny host"),
        ("127.0.0.1", "y", "Allowed for good: host"),
    ]:
        fetch = f"import urllib.request as r; r.urlopen('http://{host}:{port}/')"
        sandbox.do("tell", SESSION, f'do no_proxy= NO_PROXY= python3 -c "{fetch}" 2>&-')
        app.see(f"│ host: {host}", "y allow for good  n deny for good")
        app.type(key)
        app.see(said)


def test_invisible_characters_are_spelled_out(window: App) -> None:
    spelled = r"ls \u{200b}# ; true"
    window.tendle.do("tell", SESSION, "run ls \u200b# ; true")
    window.see(f"│ execute: {spelled}", f"● execute: {spelled}")
    window.type(ESCAPE)
    window.see_row("! job", r"\u{200b}")
    window.see_row("│ it ", spelled)
    window.type("d")
    window.see("in full", f"│ execute: {spelled}")


def test_a_request_that_is_cut_says_so_beside_the_keys(window: App) -> None:
    (window.tendle.workspace / "a").write_text("x" * (300 << 10))
    window.tendle.do("tell", SESSION, "write a new")
    window.see("It asks, cut short", f"CUT SHORT  {OFFER}")
    window.type("d" + END)
    window.see("job asks, cut short", "the agent calls it", f"CUT SHORT  {OFFER}")


def test_details_close_when_their_request_is_answered_elsewhere(window: App) -> None:
    window.tendle.do("tell", SESSION, "run touch a;; run touch b")
    window.see("It asks")
    window.type(ESCAPE + "d")
    window.see("job asks, in full", OFFER)
    window.tendle.do("deny", window.tendle.report("approvals")["approvals"][0]["id"])
    window.see("That request no longer waits", "touch b")
    window.type("y" + ENTER)
    window.see("It asks")
    assert requests(window.tendle) == ["execute: touch b"]
