"""From a repository without a policy to a proven check."""

import json
import tomllib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from typing import Any

from autopilot.project import POLICY, Project
from harness.serving import running
from harness.terminal import Opener, Terminal

MAKEFILE = {"Makefile": "test:\n\tsh check.sh\n", ".gitlab-ci.yml": "test: {}\n"}


def without_policy(project: Project, files: dict[str, str]) -> None:
    (project.top / POLICY).unlink()
    project.commit(files)


def written(project: Project) -> Any:
    return tomllib.loads((project.top / POLICY).read_text())


def expect(terminal: Terminal, words: str) -> None:
    terminal.wait_until(lambda: words in terminal.text(), f"it says {words!r}")


def test_it_asks_detects_and_proves(hosted: Project, at_terminal: Opener) -> None:
    without_policy(hosted, MAKEFILE)
    assert "autopilot setup" in hosted.fails("invalid_policy")
    terminal = at_terminal("autopilot", "setup", size=(40, 200))
    answers = {
        "Which command": "",
        "What waits": "git_psuh",
        "expected one of": "pr_create",
        "Which label": "robot",
    }
    for question, answer in answers.items():
        expect(terminal, question)
        terminal.type(answer + "\r")
    expect(terminal, "The check passes")
    expect(terminal, "CI: GitLab")
    policy = written(hosted)
    assert (policy["check"]["command"], policy["gates"]["actions"]) == ("make test", ["pr_create"])
    assert hosted.hub and (policy["forge"]["kind"], policy["forge"]["label"]) == (
        hosted.hub.kind,
        "robot",
    )
    assert hosted.model.prompts == []


def test_the_proof_is_of_the_target_and_not_of_the_checkout(local: Project) -> None:
    without_policy(local, {**MAKEFILE, "notes.txt": "BUG\n"})
    (local.top / "notes.txt").write_text("mended, and not committed\n")
    result = local.tendle.attempt("--json", "autopilot", "setup")
    assert (result.returncode, json.loads(result.stderr)["error"]["code"]) == (1, "check_failed")
    local.commit({})
    before = (local.top / POLICY).read_text()
    assert local.tendle.report("autopilot", "setup")["proof"]["command"] == "make test"
    assert local.tendle.attempt("autopilot", "setup", "--label", "other").returncode == 2
    assert (local.top / POLICY).read_text() == before


def test_the_hosts_that_the_install_asks_for_are_offered(local: Project) -> None:
    (local.tendle.home / "package").write_text("a package\n")
    registry = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=local.tendle.home)
    )
    with running(registry):
        host = f"127.0.0.1:{registry.server_port}"
        fetch = f"import urllib.request as r; r.urlretrieve('http://{host}/package', 'package')"
        without_policy(local, {"install.py": fetch})
        commands = (
            "--install",
            "no_proxy= NO_PROXY= python3 install.py",
            "--check",
            "test -s package",
        )
        refused = local.tendle.attempt("autopilot", "setup", "--yes", *commands)
        assert refused.returncode == 1 and f"it asked for {host}" in refused.stderr
        assert "tendle allow" not in refused.stderr.split("error: the check")[1]
        assert written(local)["network"]["allow"] == []
        assert local.tendle.report("autopilot", "setup", "--allow-hosts")["allowed_hosts"] == [host]
        assert written(local)["network"]["allow"] == [host]


def test_a_kairos_file_serves_as_it_is(local: Project) -> None:
    local.write_policy({"branches.prefix": "kairos/"})
    (local.top / POLICY).rename(local.top / ".backant.toml")
    local.commit({})
    assert local.tendle.report("autopilot", "setup")["file"] == ".backant.toml"
    assert local.ship()["branch"].startswith("kairos/")
    assert not (local.top / POLICY).exists()


def test_a_port_of_this_machine_is_named_and_never_allowed_unasked(local: Project) -> None:
    without_policy(local, {})
    connect = "require('net').connect(4873, '127.0.0.1')"
    flags = ("--allow-hosts", "--check", f'node -e "{connect}"')
    result = local.tendle.attempt("--json", "autopilot", "setup", *flags)
    assert '"localhost:4873" to network.allow' in json.loads(result.stderr)["error"]["hint"]
    assert written(local)["network"]["allow"] == []
