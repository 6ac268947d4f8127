"""A permission request is answered by a key that was meant for it, and by no other."""

from app.driver import ENTER, ESCAPE, TAB, App, ctrl, pasted, requests
from harness.tendle import SESSION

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
    window.type("y")
    window.see("✓ instruction 1", "> y\n")


def test_a_second_y_does_not_answer_the_next_request(window: App) -> None:
    window.tendle.do("tell", SESSION, "run touch a;; run touch b")
    window.see(OFFER)
    window.type("yy")
    window.see("│ execute: touch b", "> y\n", "Tab to answer")
    assert requests(window.tendle) == ["execute: touch b"]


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
