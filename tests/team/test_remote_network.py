"""The way to a server: TLS, proxies, restarts and silence."""

import copy
import time
from contextlib import closing
from pathlib import Path

import pytest

from harness.certificates import certify, server_side
from harness.members import failure
from harness.team import Team
from harness.tendle import SESSION, Tendle
from harness.terminal import CTRL_C, Terminal
from harness.waiting import wait_until
from team.front import Front, response
from team.remote import UNREACHABLE, line_of, started

BAD_GATEWAY = response("502 Bad Gateway", "text/html", "<h1>502</h1>")
ECHO = ("run", "-d", "--name", SESSION, "--", "sh", "-c", "echo ready; exec cat")


def test_list_costs_one_connection_and_one_request(laptop: Tendle, front: Front) -> None:
    laptop.do("list")
    assert (front.connections, front.paths) == (1, ["/v1/sessions"])


def test_tls_behind_a_path_works_only_with_a_trusted_certificate_of_that_name(
    laptop: Tendle,
) -> None:
    certificate, _ = certify(laptop.scratch, "DNS:localhost")
    context = server_side(laptop.scratch)
    with closing(Front(laptop.environment["TENDLE_SERVER"], "/tools/tendle", context)) as front:
        laptop.environment["TENDLE_SERVER"] = front.url + "/"
        assert "SSL_CERT_FILE" in laptop.attempt("list").stderr

        laptop.environment["SSL_CERT_FILE"] = str(certificate)
        laptop.environment["TENDLE_SERVER"] = front.url.replace("localhost", "127.0.0.1")
        assert failure(laptop, "list") == UNREACHABLE
        assert front.received == b""

        laptop.environment["TENDLE_SERVER"] = front.url
        assert laptop.do("run", "--", "cat", stdin="sealed\n") == "sealed\n"
        assert all(path.startswith("/tools/tendle/v1/") for path in front.paths)


def test_logs_and_a_foreground_run_ride_out_a_restart(team: Team, laptop: Tendle) -> None:
    with started(laptop, "run", "--name", SESSION, "--", "cat") as run:
        assert run.stdin
        print("before", file=run.stdin, flush=True)
        assert line_of(run) == "before\n"
        with started(laptop, "logs", "-f", SESSION) as logs:
            assert "before\n" in iter(lambda: line_of(logs), "")

            team.server.do("daemon", "stop")
            print("meanwhile", file=run.stdin, flush=True)
            team.server.do("daemon", "start")

            assert (run.communicate("after\n")[0], run.returncode) == ("meanwhile\nafter\n", 0)
            rest = [line for line in logs.communicate()[0].splitlines() if "[tendle]" not in line]
            assert (rest, logs.returncode) == (["meanwhile", "after"], 0)


def test_a_server_that_stays_away_ends_a_stream_and_refuses_a_command(
    team: Team, laptop: Tendle
) -> None:
    laptop.environment["TENDLE_RECONNECT_SECS"] = "1"
    laptop.do(*ECHO)
    with started(laptop, "logs", "-f", SESSION) as logs:
        assert line_of(logs)
        team.server.do("daemon", "stop")
        assert logs.wait() == 9
    for verb in (
        ["list"],
        ["stop", SESSION],
        ["run", "--", "true"],
        ["exec", SESSION, "--", "true"],
    ):
        assert failure(laptop, *verb) == UNREACHABLE
    team.server.do("daemon", "start")


def test_silence_ends_new_commands_and_those_under_way_but_quiet_does_not(
    laptop: Tendle, front: Front
) -> None:
    laptop.environment["TENDLE_RECONNECT_SECS"] = "1"
    laptop.do(*ECHO)
    with (
        started(laptop, "exec", SESSION, "--", "sh", "-c", "echo in; exec cat") as command,
        started(laptop, "wait", SESSION) as wait,
    ):
        assert line_of(command) == "in\n"
        front.paths.clear()
        wait_until(lambda: front.paths.count("/v1/whoami") >= 2, "both have probed the server")
        assert (command.poll(), wait.poll()) == (None, None)

        front.flowing.clear()
        began = time.monotonic()
        with (
            started(laptop, "login", front.url) as login,
            started(laptop, "pause", SESSION) as pause,
        ):
            assert failure(laptop, "list") == UNREACHABLE
            assert (login.wait(), pause.wait()) == (9, 9)
        assert time.monotonic() - began < 20
        assert (command.wait(), wait.wait()) == (9, 9)


def test_ctrl_c_leaves_a_server_that_does_not_take_it(laptop: Tendle, front: Front) -> None:
    script = f"exec {laptop.binary} run -- sh -c 'echo ready; sleep 600' </dev/null"
    shell = copy.copy(laptop)
    shell.binary = Path("/bin/sh")
    with closing(Terminal(shell, "-c", script)) as terminal:
        terminal.expect("ready")
        front.flowing.clear()
        terminal.type(CTRL_C)
        terminal.wait_until(lambda: "another one leaves" in terminal.text(), "it says what to do")
        terminal.type(CTRL_C)
        assert terminal.finish() == 9


@pytest.mark.parametrize(
    "stranger",
    [
        BAD_GATEWAY,
        response("503 Service Unavailable", "application/json", '{"error": "no upstream"}'),
        response("200 OK", "text/html", "<h1>Accept the hotel's terms</h1>"),
        response("302 Found", "text/plain", ""),
        b"SSH-2.0-something\r\n",
    ],
    ids=["502", "503", "portal", "redirect", "not-http"],
)
def test_an_answer_that_is_not_tendles_means_unreachable(
    laptop: Tendle, front: Front, stranger: bytes
) -> None:
    laptop.environment["TENDLE_RECONNECT_SECS"] = "0"
    front.answers[""] = [stranger]
    assert failure(laptop, "list") == UNREACHABLE
    assert failure(laptop, "login", front.url) == UNREACHABLE


def test_a_request_that_never_gets_through_is_given_up_though_the_server_is_up(
    laptop: Tendle, front: Front
) -> None:
    front.answers["/v1/sessions"] = [BAD_GATEWAY]
    assert failure(laptop, "list") == UNREACHABLE
    assert 1 < front.paths.count("/v1/sessions") < 12
