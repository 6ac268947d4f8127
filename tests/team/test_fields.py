"""Each field of a member's `Run`, and each config key that names a place or a command."""

import re
from pathlib import Path
from typing import Any

import pytest

from harness.members import SLEEP, refusal
from harness.team import Person, Team
from harness.tendle import SESSION
from harness.waiting import wait_until
from provider.server import Provider

# A new field has to be judged here.
REFUSED = {"sandbox", "config", "credentials", "keys", "pools"}
CONFINED = {"command", "directory", "start", "agent", "uses_toolbox", "id", "name", "memory"}
HARMLESS = {"only_named_keys", "foreground", "terminal_input", "terminal"}


@pytest.fixture
def ada(team: Team) -> Person:
    ada = team.member("ada")
    (ada.tendle.workspace / "file").touch()
    ada.tendle.do("run", "--name", SESSION, *SLEEP)
    return ada


@pytest.fixture
def outside(team: Team) -> Path:
    """A folder of the server's in which any process on the host could write."""
    team.server.scratch.chmod(0o755)
    folder = team.server.scratch / "outside"
    folder.mkdir()
    folder.chmod(0o777)
    return folder


def run(person: Person, sandbox: dict[str, Any] | None = None, /, **fields: Any) -> str:
    """The code of its error, or `ok`."""
    [tree] = re.findall(r'"to":"(\w+)"', person.api("GET", f"/v1/sessions/{SESSION}/changes")[1])
    usual = {"files": tree, "workspace": "/work", "is_copy": True, "mounts": []}
    body = {"command": ["sleep", "600"], "directory": "/work", "sandbox": usual | (sandbox or {})}
    answer = person.api("POST", "/v1/sessions", body | fields)[1]
    return str(answer.get("error", {}).get("code", "ok"))


def test_a_field_that_would_reach_the_host_or_another_account_is_refused(
    team: Team, ada: Person, outside: Path, provider: Provider
) -> None:
    route = team.api(None, "GET", "/openapi.json")[1]["paths"]["/v1/sessions"]["post"]
    fields = route["requestBody"]["content"]["application/json"]["schema"]["properties"]
    assert fields.keys() == REFUSED | CONFINED | HARMLESS

    admin = team.admin.tendle
    admin.do("key", "add", "theirs", "--provider", "openai", stdin="made-up-key")
    admin.do("budget", "set", "their-pool", "--tokens", "1000")
    theirs = admin.report("run", *SLEEP)["instance"]["id"]
    assert run(ada, keys=["theirs"]) == run(ada, pools=["their-pool"]) == "not_found"
    assert run(ada, {"additions_of": theirs}) == "not_found"

    assert run(ada, sandbox=None) == "not_permitted"
    for kind in fields["sandbox"]["properties"]["mounts"]["items"]["properties"]["kind"]["enum"]:
        assert run(ada, {"mounts": [{"path": str(outside), "kind": kind}]}) == "not_permitted"
    credential = {"provider": "openai", "base_url": provider.url, "secret": "made-up"}
    assert run(ada, credentials=[credential]) == "limit_reached"

    port = provider.url.rsplit(":")[-1]
    for key, value, code in (
        ("network.publish", "18080", "not_permitted"),
        ("network.allow", f"localhost:{port}", "limit_reached"),
        ("network.allow", "*", "limit_reached"),
        ("metering.upstream_base_url", provider.url, "not_permitted"),
        ("agent.OPENAI_BASE_URL", provider.url, "invalid_value"),
    ):
        assert run(ada, config={key: value}) == code, key
        assert refusal(ada.tendle, "config", "set", SESSION, key, value) == code, key
    assert (
        refusal(ada.tendle, "fork", SESSION, "--name", "twin", "--set", "network.publish=18080")
        == "not_permitted"
    )
    assert [it["name"] for it in ada.tendle.report("list")["instances"]] == [SESSION]
    assert provider.requests == []


def test_the_other_fields_mean_places_and_commands_in_the_sandbox(
    team: Team, ada: Person, outside: Path
) -> None:
    (outside / "program").write_text("#!/bin/sh\nsleep 600\n")
    (outside / "program").chmod(0o755)
    assert run(ada, command=[f"{outside}/program"]) == "command_not_found"
    search = {"PATH": str(outside)}
    assert run(ada, command=["program"], start={"environment": search}) == "command_not_found"
    assert run(ada, command=["program"], config={"agent.PATH": str(outside)}) == "command_not_found"
    assert run(ada, directory=str(outside)) == "start_failed"
    assert run(ada, config={"process.directory": str(outside)}) == "start_failed"

    theirs = team.admin.tendle.report("run", *SLEEP)["instance"]
    look = f"touch {outside}/new; echo home $HOME sees {outside}/* >/tmp/seen"
    config = {"health.command": look, "health.interval": "0.1"}
    fields = {"id": theirs["id"], "name": "twin", "uses_toolbox": False, "config": config}
    assert run(ada, start={"environment": {"HOME": str(outside)}}, **fields) == "ok"
    assert ada.tendle.report("show", "twin")["instance"]["id"] != theirs["id"]
    seen = f"home {team.server.home} sees {outside}/*\n"
    wait_until(lambda: ada.tendle.inside("cat /tmp/seen || true", "twin") == seen, "it is checked")
    assert [it.name for it in outside.iterdir()] == ["program"]
