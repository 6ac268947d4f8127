"""Signing in to a team's server and to the console, as a browser would."""

import json
import subprocess
import time

from harness.console import Console
from harness.team import Door, Team, password_of

from ...process import require, spawn
from ...tendle import Tendle, binary
from .state import as_user
from .stopwatch import Stopwatch

PAGES = ("/", "/health", "/openapi.json", "/sign-in.css", "/device", "/password")
DISCOVERY = "/.well-known/oauth-authorization-server"


def _look(door: Door, *pages: str) -> None:
    for page in pages:
        require(door.fetch("GET", page).status < 400, f"GET {page} failed")


def open_to_a_team(daemon: Tendle) -> Team:
    door, serving = Door(), daemon.json("serve", "--listen", "127.0.0.1:0")
    door.listen = serving["listen"]
    _look(door, serving["setup_link"])
    return Team(as_user(daemon))


def take(daemon: Tendle, team: Team, watch: Stopwatch, number: int) -> None:
    name = f"guest{number}"
    _look(team, *PAGES, DISCOVERY)
    for verb in ("invite", "reset-password"):
        link = daemon.json("account", verb, name)["link"]
        _look(team, link)
        require(team.choose_password(link, password_of(name), name).status == 200, link)
    _log_in_and_out(daemon, team, watch, name)
    passwords = {"old": password_of(name), "password": "another made-up one"}
    changed = team.submit("/password", name=name, again=passwords["password"], **passwords)
    require(changed.status == 200, changed.text)

    console = Console(team.server)
    _look(console, "/console", "/console/", "/console/main.js")
    require(console.api(console.token(), "POST", "/console/sign-out")[0] < 300, "no sign-out")
    daemon.run("console", "--off")


def _log_in_and_out(daemon: Tendle, team: Team, watch: Stopwatch, name: str) -> None:
    laptop = Tendle(daemon.home / name)
    laptop.home.mkdir()
    began, arguments = time.perf_counter(), [binary(), "--json", "login", team.url]
    with spawn(arguments, laptop.variables, subprocess.DEVNULL, subprocess.PIPE) as login:
        assert login.stderr
        code = json.loads(login.stderr.readline())["user_code"]
        watch.note("login", (time.perf_counter() - began) * 1000)
        require(team.approve(code, name, password_of(name)).status == 200, "not approved")
        require(login.wait() == 0, "login failed")
    watch.run(laptop, "account change-password")
    watch.run(laptop, "logout")
