"""A member's machine, and what goes on between it and the server."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pytest

from harness.team import Team
from harness.tendle import Tendle
from team.front import Front, response

UNREACHABLE = (9, "server_unreachable")
NOT_SIGNED_IN = (8, "not_signed_in")
NOT_PERMITTED = (8, "not_permitted")


@pytest.fixture
def laptop(team: Team) -> Tendle:
    """It reaches the server through TENDLE_SERVER and TENDLE_TOKEN."""
    return team.member("ann").tendle


@pytest.fixture
def front(laptop: Tendle) -> Iterator[Front]:
    """Stands between the laptop and the server."""
    with closing(Front(laptop.environment["TENDLE_SERVER"])) as front:
        laptop.environment["TENDLE_SERVER"] = front.url
        yield front


def state_of(tendle: Tendle) -> Path:
    return Path(tendle.environment["TENDLE_HOME"])


def answer(status: str = "200 OK", **document: Any) -> bytes:
    return response(status, "application/json", json.dumps(document))


@contextmanager
def started(tendle: Tendle, *arguments: str) -> Iterator[subprocess.Popen[str]]:
    pipe = subprocess.PIPE
    command = ["timeout", "60", str(tendle.binary), *arguments]
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, **tendle.setting()
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def line_of(process: subprocess.Popen[str]) -> str:
    assert process.stdout
    return process.stdout.readline()


def script_login(front: Front, *outcomes: bytes) -> None:
    """Answers for the server's sign-in pages, with each outcome in turn."""
    codes = {"device_code": "d", "user_code": "WXYZ-WXYZ", "verification_uri": front.url + "/go"}
    front.answers["/oauth/device_authorization"] = [
        answer("200 OK", **codes, expires_in=50, interval=1)
    ]
    front.answers["/oauth/token"] = list(outcomes)


def log_in(laptop: Tendle, front: Front) -> str:
    """Turns the laptop's variables into a login, and returns its token."""
    token = laptop.environment.pop("TENDLE_TOKEN")
    del laptop.environment["TENDLE_SERVER"]
    script_login(front, answer(access_token=token, token_type="Bearer"))
    laptop.do("login", front.url)
    return token
