"""The verbs, typed on a member's machine and carried out on the server."""

import json
from contextlib import closing

from harness.agents import KINDS, TOOLS, Agent, put
from harness.members import failure
from harness.team import Team
from harness.tendle import SESSION, Tendle
from harness.terminal import Terminal
from provider.server import Provider
from team.front import Front
from team.remote import NOT_PERMITTED, answer, state_of


def test_run_passes_input_output_and_the_exit_code_and_starts_no_local_daemon(
    laptop: Tendle,
) -> None:
    put(laptop.workspace, {"a.txt": "uploaded\n"})

    script = "cat a.txt -; echo oops >&2; exit 3"
    result = laptop.attempt("run", "--", "sh", "-c", script, stdin="typed\n")

    assert (result.returncode, result.stdout) == (3, "uploaded\ntyped\n"), result.stderr
    assert "oops" in result.stderr
    assert not laptop.report("daemon", "status")["running"]
    assert not (state_of(laptop) / "daemon.lock").exists()


def test_a_shell_that_the_server_has_is_run_and_can_be_attached_again(laptop: Tendle) -> None:
    laptop.environment["SHELL"] = "/only/on/the/laptop/nu"
    with closing(Terminal(laptop, "run", "--name", SESSION)) as first:
        first.expect_prompt()
        first.type("word=kept; echo ${BASH_VERSION:+bash}\n")
        first.expect("bash")
        first.detach()
    with closing(Terminal(laptop, "attach", SESSION)) as second:
        second.expect_prompt()
        second.type("echo $word; exit 4\n")
        second.expect("kept")
        assert second.finish() == 4


def test_a_sandbox_sees_the_servers_tools_and_none_of_the_laptops(
    laptop: Tendle, front: Front
) -> None:
    own = laptop.scratch / "laptops-tools"
    put(own, {"bin/tool": "#!/bin/sh\n"})
    (own / "bin/tool").chmod(0o755)
    laptop.environment |= {
        "PATH": f"{own}/bin:/usr/bin:/bin",
        "VIRTUAL_ENV": str(own),
        "TZ": "Asia/Tokyo",
    }

    seen = laptop.do("run", "--", "sh", "-c", "echo $TZ; ! command -v tool")

    assert seen == "Asia/Tokyo\n"
    assert own.name.encode() not in front.received
    assert laptop.do("run", "--", "node", "-p", "6 * 7") == "42\n"


def test_work_comes_back_through_exec_cp_diff_and_apply(laptop: Tendle) -> None:
    put(laptop.workspace, {"a.txt": "one\n"})
    put(laptop.scratch, {"in.txt": "two\n"})
    laptop.do("run", "-d", "--name", SESSION, "--", "sleep", "600")

    laptop.do("cp", "../in.txt", f"{SESSION}:/tmp/in.txt")
    laptop.inside("cat /tmp/in.txt >> a.txt")
    laptop.do("cp", f"{SESSION}:a.txt", "../out.txt")

    assert (laptop.scratch / "out.txt").read_text() == "one\ntwo\n"
    assert "+two" in laptop.do("diff", SESSION)
    laptop.do("apply", SESSION)
    assert (laptop.workspace / "a.txt").read_text() == "one\ntwo\n"


def test_a_session_is_parked_woken_and_restarted_with_the_servers_tools(laptop: Tendle) -> None:
    laptop.do("run", "-d", "--name", SESSION, "--", "sleep", "600")
    laptop.park()
    laptop.wake()
    laptop.do("restart", SESSION)
    assert laptop.inside("node -p 1") == "1\n"


def test_apply_goes_only_where_this_machine_uploaded_from_or_the_user_says(
    laptop: Tendle, front: Front
) -> None:
    laptop.do("run", "--name", SESSION, "--", "touch", "new.txt")
    other = laptop.scratch / "other"
    other.mkdir()
    identity = laptop.report("show", SESSION)["instance"]["id"]
    lie = answer(schema_version=1, id=identity, instance=SESSION, original=str(other))
    front.answers["/original"] = [lie]

    assert failure(laptop, "apply", SESSION) == NOT_PERMITTED
    assert failure(laptop, "apply", SESSION, "--branch", "b") == NOT_PERMITTED
    assert list(other.iterdir()) == []

    laptop.do("apply", SESSION, "--into", str(other))
    assert (other / "new.txt").exists()


def test_start_hands_over_only_what_this_machine_has_agreed_to(
    laptop: Tendle, front: Front
) -> None:
    laptop.environment["PRIVATE"] = "for-my-eyes-only"
    laptop.do("run", "--name", SESSION, "--", "true")
    # The same account, from a machine that has agreed to nothing here.
    elsewhere = ("env", f"TENDLE_HOME={laptop.scratch}/elsewhere", laptop.binary, "config")

    for key, value in (("env.pass", "PRIVATE"), ("agent.COPY", "secret:PRIVATE")):
        assert laptop.on_host(*elsewhere, "set", SESSION, key, value).returncode == 0
        assert failure(laptop, "start", SESSION) == NOT_PERMITTED
        assert failure(laptop, "restart", SESSION) == NOT_PERMITTED
        laptop.do("config", "unset", SESSION, key)
    assert b"for-my-eyes-only" not in front.received

    laptop.do("config", "set", SESSION, "agent.COPY", "secret:PRIVATE")
    laptop.do("start", SESSION)
    assert b"for-my-eyes-only" in front.received


def test_memory_and_its_tools_are_the_servers_and_download_nothing(
    laptop: Tendle, front: Front
) -> None:
    del laptop.environment["HF_HUB_OFFLINE"]
    laptop.environment["HF_ENDPOINT"] = front.url + "/hub"
    laptop.do("memory", "write", "the deploy needs a migration")
    assert "migration" in laptop.do("memory", "recall", "deploy")

    parameters = {"name": "memory_recall", "arguments": {"cue": "deploy"}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters}
    assert "migration" in laptop.do("mcp", stdin=json.dumps(call) + "\n")
    assert all(path.startswith("/v1/") for path in front.paths)
    assert not (state_of(laptop) / "models").exists()


def test_an_administrators_mount_and_host_are_the_servers_and_a_member_has_neither(
    team: Team, laptop: Tendle
) -> None:
    put(team.server.scratch, {"data/set.txt": "on the server\n"})
    data, admin = team.server.scratch / "data", team.admin.tendle

    assert (
        admin.do("run", "--mount", str(data), "--", "cat", f"{data}/set.txt") == "on the server\n"
    )
    assert admin.do("run", "--isolation", "none", "--", "pwd") == "/\n"
    assert failure(admin, "run", "--mount", ".", "--", "true") == (2, "usage")
    assert failure(laptop, "run", "--mount", str(data), "--", "true") == NOT_PERMITTED
    assert failure(laptop, "run", "--isolation", "none", "--", "true") == NOT_PERMITTED


def test_a_members_webhook_is_called_by_the_server(team: Team, laptop: Tendle) -> None:
    with closing(Front(team.url)) as hook:
        hook.answers["/hook"] = [answer()]
        team.server.do("account", "limits", "ann", "--set", f"webhooks={hook.url}")
        laptop.do("notify", "set", "--url", hook.url + "/hook")
        laptop.do("notify", "test")
        assert hook.paths == ["/hook"]


def test_a_forks_work_is_applied_to_the_folder_that_its_parent_came_from(laptop: Tendle) -> None:
    laptop.do("run", "-d", "--name", SESSION, "--", "sleep", "600")
    laptop.do("fork", SESSION, "--name", "twin")
    laptop.inside("touch forked.txt", "twin")
    laptop.do("apply", "twin")
    assert (laptop.workspace / "forked.txt").exists()


def test_a_tab_completes_the_servers_sessions(laptop: Tendle) -> None:
    laptop.do("run", "--name", "faraway", "--", "true")
    tab = ("env", "TENDLE_COMPLETE=fish", laptop.binary, "--", "tendle")
    assert "faraway" in laptop.on_host(*tab, "show", "far").stdout
    assert "faraway" not in laptop.on_host(*tab, "--server", "local", "show", "far").stdout


def test_the_autopilot_says_that_it_stays_on_this_machine(laptop: Tendle, front: Front) -> None:
    assert "runs on this machine" in laptop.attempt("autopilot", "status").stderr
    assert failure(laptop, "--server", front.url, "autopilot", "status") == (5, "unsupported")
    assert front.connections == 0


def test_claude_code_runs_on_the_server_though_the_laptop_has_none(
    team: Team, laptop: Tendle, provider: Provider
) -> None:
    assert failure(laptop, "run", "--agent", "claude") == (3, "agent_missing")
    # It has npm install the bridge from a cache.
    team.server.environment["npm_config_userconfig"] = str(TOOLS / "bridges/claude/npmrc")
    team.server.do("serve", "--install-bridge")
    team.server.do("account", "limits", "ann", "--set", f"upstreams={provider.url}")
    laptop.environment["PATH"] = "/nowhere"
    put(laptop.home, {".claude/CLAUDE.md": "Say ahoy."})
    agent = Agent(KINDS["claude"], laptop, provider)
    agent.add_key("anthropic")
    laptop.do("run", "--name", SESSION, "--agent", "claude")

    agent.tell("write it", agent.write("made.txt"))
    laptop.do("approve", str(agent.request()["id"]))
    agent.expect("succeeded")
    laptop.do("apply", SESSION)

    assert (laptop.workspace / "made.txt").read_text() == "This is made.txt.\n"
    assert "Say ahoy." in agent.prompt()
    assert laptop.usage()["calls"] > 0
