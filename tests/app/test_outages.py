"""The daemon dies or is stopped, the network goes, a token is revoked."""

from app.driver import END, ENTER, App, Opener, ctrl, instructions, start_plain
from harness.team import Team
from harness.tendle import SESSION, Tendle
from team.front import Front
from team.remote import answer, script_login


def test_it_sits_out_a_killed_and_a_restarted_daemon(window: App) -> None:
    window.type("say One" + ENTER)
    window.see("✓ instruction 1")
    window.type("say Kept")
    window.tendle.kill_daemon()
    window.tendle.do("tell", SESSION, "say Two")
    window.see("✓ instruction 2")
    window.tendle.do("daemon", "restart")
    window.tendle.do("tell", SESSION, "run true")
    window.see("asks you", "> say Kept")
    window.type(ENTER)
    window.see("+1 queued")
    assert instructions(window.tendle) == ["say One", "say Two", "run true", "say Kept"]
    assert window.text().count("say Two") == 1


def test_a_stopped_daemon_stays_stopped_and_the_text_is_kept(window: App) -> None:
    window.tendle.do("daemon", "stop")
    window.see("The daemon is stopped")
    window.type("say Later" + ENTER)
    window.see("nothing was sent", "> say Later")
    assert '"running":false' in window.tendle.attempt("--json", "daemon", "status").stdout
    window.tendle.do("daemon", "start")
    window.type(END)
    window.see_no("The daemon is stopped")
    window.type(ENTER)
    window.see("✓ instruction 1")


def test_a_daemon_that_is_started_here_brings_the_transcript_back(window: App) -> None:
    window.tendle.do("daemon", "stop")
    window.see("The daemon is stopped")
    window.command("/daemon start")
    window.tendle.do("tell", SESSION, "say Again")
    window.see("✓ instruction 1")


def test_it_draws_before_the_server_answers_and_outlasts_the_network(
    laptop: Tendle, front: Front, team: Team, open_app: Opener
) -> None:
    start_plain(laptop, SESSION, "cat")
    front.flowing.clear()
    app = open_app(laptop)
    app.see("Connecting…")
    front.flowing.set()
    app.open(SESSION)
    app.type("kept")

    front.answers["/fleet"] = [b""]
    team.server.kill_daemon()
    app.see("Reconnecting: cannot reach", "> kept")
    del front.answers["/fleet"]
    app.see_no("Reconnecting")
    app.type(ENTER)
    app.expect("   kept")


def test_a_revoked_token_says_so_and_a_login_mends_it(
    laptop: Tendle, front: Front, open_app: Opener
) -> None:
    start_plain(laptop, SESSION, "cat")
    doomed, spare = (laptop.report("token", "create", name)["token"] for name in ("one", "two"))
    del laptop.environment["TENDLE_TOKEN"], laptop.environment["TENDLE_SERVER"]
    script_login(front, answer(access_token=doomed, token_type="Bearer"))
    laptop.do("login", front.url)
    app = open_app(laptop)
    app.see_row(SESSION, "running")
    laptop.do("token", "revoke", "one")
    app.see("tendle login")
    app.type(ctrl("l"))
    app.see("tendle login")

    script_login(front, answer(access_token=spare, token_type="Bearer"))
    app.type(f"/login {front.url}{ENTER}")
    app.see("Press any key")
    app.type(" ")
    laptop.do("stop", SESSION)
    app.see_row(SESSION, "stopped")
    assert not app.shows("tendle login")


def test_leaving_says_so_if_an_instruction_is_stuck_on_its_way(
    laptop: Tendle, front: Front, open_app: Opener
) -> None:
    start_plain(laptop, SESSION, "cat")
    app = open_app(laptop)
    app.open(SESSION)
    front.flowing.clear()
    app.type(f"stuck{ENTER}/quit{ENTER}")
    assert app.finish() == 6
    assert app.shows("may not have arrived")
