"""The client's side of signing in, and where its tokens go."""

import json
import time
from contextlib import closing

import pytest

from harness.members import failure
from harness.team import Team
from harness.tendle import Tendle
from team.front import Front
from team.remote import (
    NOT_PERMITTED,
    NOT_SIGNED_IN,
    UNREACHABLE,
    answer,
    line_of,
    log_in,
    script_login,
    started,
    state_of,
)


def refusal(error: str) -> bytes:
    return answer("400 Bad Request", error=error)


def test_a_login_is_private_is_the_default_and_ends_with_its_token(
    laptop: Tendle, front: Front
) -> None:
    laptop.do("run", "--name", "faraway", "--", "true")
    token, file = log_in(laptop, front), state_of(laptop) / "logins.json"

    assert file.stat().st_mode & 0o777 == 0o600
    assert "faraway" in laptop.do("list")
    assert "faraway" not in laptop.do("--server", "local", "agent", "list")

    assert laptop.report("logout")["revoked"]
    assert token not in file.read_text()
    laptop.environment |= {"TENDLE_SERVER": front.url, "TENDLE_TOKEN": token}
    assert failure(laptop, "list") == NOT_SIGNED_IN
    assert f"tendle login {front.url}" in laptop.attempt("list").stderr


def test_a_login_is_approved_on_the_server_and_revokes_the_one_before(team: Team) -> None:
    ann, laptop = team.member("ann"), team.laptop()
    tokens = []
    for _ in range(2):
        with started(laptop, "--json", "login", team.url) as login:
            assert login.stderr
            team.approve(json.loads(login.stderr.readline())["user_code"], "ann", ann.password)
            assert json.loads(line_of(login))["account"] == "ann"
        logins = json.loads((state_of(laptop) / "logins.json").read_text())
        tokens.append(logins["servers"][team.url]["token"])

    assert [team.api(token, "GET", "/v1/whoami")[0] for token in tokens] == [401, 200]


def test_an_expired_token_is_not_signed_in_for_every_kind_of_request(team: Team) -> None:
    ann = team.member("ann")
    ann.tendle.environment["TENDLE_TOKEN"] = ann.expired_token()
    for verb in (["list"], ["stop", "x"], ["events", "-f"], ["run", "--", "true"]):
        assert failure(ann.tendle, *verb) == NOT_SIGNED_IN


def test_login_shows_its_code_and_slows_down_when_told(laptop: Tendle, front: Front) -> None:
    granted = answer(access_token=laptop.environment["TENDLE_TOKEN"])
    script_login(front, refusal("authorization_pending"), refusal("slow_down"), granted)
    began = time.monotonic()

    result = laptop.attempt("login", front.url)

    assert time.monotonic() - began >= 1 + 1 + 6
    assert "WXYZ-WXYZ" in result.stderr and f"{front.url}/go" in result.stderr
    assert "as ann" in result.stdout


def test_login_slows_down_after_a_poll_that_got_no_answer(laptop: Tendle, front: Front) -> None:
    script_login(front, b"", answer(access_token=laptop.environment["TENDLE_TOKEN"]))
    began = time.monotonic()

    assert "as ann" in laptop.attempt("login", front.url).stdout

    assert time.monotonic() - began >= 1 + 2


def test_login_gives_up_on_a_server_that_stays_away(laptop: Tendle, front: Front) -> None:
    script_login(front, b"")
    laptop.environment["TENDLE_RECONNECT_SECS"] = "1"
    assert failure(laptop, "login", front.url) == UNREACHABLE
    assert front.paths.count("/oauth/token") == 1


@pytest.mark.parametrize(
    ("error", "outcome"), [("access_denied", NOT_PERMITTED), ("expired_token", (6, "timed_out"))]
)
def test_a_login_that_is_not_approved_keeps_nothing(
    laptop: Tendle, front: Front, error: str, outcome: tuple[int, str]
) -> None:
    script_login(front, refusal(error))
    assert failure(laptop, "login", front.url) == outcome
    assert not (state_of(laptop) / "logins.json").exists()


def test_logout_keeps_a_token_that_it_cannot_revoke_unless_forced(
    laptop: Tendle, front: Front
) -> None:
    token, file = log_in(laptop, front), state_of(laptop) / "logins.json"
    front.close()

    assert failure(laptop, "logout") == UNREACHABLE
    assert token in file.read_text()
    assert not laptop.report("logout", "--force")["revoked"]
    assert token not in file.read_text()


def test_a_token_goes_only_to_the_server_that_it_is_for(laptop: Tendle, front: Front) -> None:
    behind = front.url
    with closing(Front(behind)) as other:
        assert failure(laptop, "--server", other.url, "list") == NOT_SIGNED_IN
        token = log_in(laptop, front)
        assert failure(laptop, "--server", other.url, "list") == NOT_SIGNED_IN
        assert token.encode() not in other.received

    laptop.environment["TENDLE_TOKEN"] = "meant-for-another"
    laptop.do("list")
    assert b"meant-for-another" not in front.received


def test_a_file_of_logins_that_cannot_be_trusted_is_refused_and_local_still_works(
    laptop: Tendle, front: Front
) -> None:
    log_in(laptop, front)
    file = state_of(laptop) / "logins.json"

    file.write_text(json.dumps({"version": 2, "servers": []}))
    assert failure(laptop, "list") == (1, "format_too_new")
    file.write_text("{")
    assert failure(laptop, "list") == (1, "state_damaged")
    file.chmod(0o644)
    assert failure(laptop, "list") == (1, "unsafe_state_directory")
    laptop.do("--server", "local", "list")
