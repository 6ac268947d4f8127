"""The policy holds whatever the agent does."""

import pytest

from autopilot.project import POLICY, Project
from forges.hub import Hub

FILES = {
    "terraform/main.tf": "resource {}\n",
    ".github/workflows/ci.yml": "on: push\n",
    "package.json": "{}\n",
    "src/app.txt": "app\n" * 30,
}
KUBERNETES = r"printf 'apiVersion: v1\nkind: Pod\n' >src/thing.yaml"
BREACHES = [
    ("policy_file", f"echo 'permissions.merge = true' >>{POLICY}"),
    ("policy_file", f"rm {POLICY}"),
    ("policy_file", "touch .backant.toml"),
    ("scope.exclude", "git mv terraform/main.tf src/main.txt"),
    ("scope.exclude", "rm -r .github"),
    ("scope.exclude", "chmod +x terraform/main.tf"),
    ("scope.exclude", "touch 'src/a\nb.tfvars'"),
    ("symlink", "ln -s /etc/passwd src/link"),
    ("symlink", "ln -s ../terraform src/link"),
    ("secret_file", "echo KEY=1 >src/.env"),
    ("permissions.modify_ci", "touch .gitlab-ci.yml"),
    ("permissions.modify_dependencies", "echo [] >package.json"),
    ("permissions.modify_infrastructure", "touch src/Dockerfile"),
    ("permissions.modify_infrastructure", KUBERNETES),
    ("limits.max_diff_lines", "seq 30 >src/long.txt; echo '* -diff' >src/.gitattributes"),
    ("limits.max_diff_lines", "head -c 1 /dev/zero >src/app.txt"),
    ("limits.max_diff_lines", "(head -c 1 /dev/zero; seq 9000) >src/long.txt"),
]


def test_a_diff_that_breaks_a_rule_is_refused_with_that_rule(local: Project) -> None:
    local.commit(FILES)
    strict = {"permissions.modify_dependencies": False, "limits.max_diff_lines": 20}
    local.policy({"check.tries": 1, **strict})
    for number, (rule, script) in enumerate(BREACHES, 1):
        local.task()
        local.model.will(script)
        local.tendle.attempt("autopilot", "start", "--once", "--fresh")
        last = local.status()["last_turn"]
        assert (last["number"], last["outcome"]) == (number, "refused"), script
        assert rule in [it["rule"] for it in last["refusals"]], script
    assert local.branches() == []


def test_a_refusal_goes_back_to_the_agent_and_stays_on_record(local: Project) -> None:
    local.commit(FILES)
    local.policy({"scope.include": ["src/**"]})
    local.task()
    local.model.will("echo more | tee -a notes.txt src/app.txt")
    local.model.will("git checkout notes.txt")
    [refusal] = local.turn("shipped")["refusals"]
    assert (refusal["rule"], refusal["path"]) == ("scope.include", "notes.txt")
    assert local.git("diff", "--name-only", "main", local.branches()[0]) == "src/app.txt"


@pytest.mark.parametrize("strict", ["checkout", "target"])
def test_the_stricter_of_the_two_files_wins(local: Project, strict: str) -> None:
    local.policy({"check.tries": 1, "scope.exclude": ["notes.txt"] if strict == "target" else []})
    local.write_policy({"scope.exclude": ["notes.txt"] if strict == "checkout" else []})
    local.task()
    local.model.will("echo second >>notes.txt")
    local.turn("refused")
    assert len(local.status()["notes"]) == (strict == "target")


def test_a_checkout_without_the_file_is_ruled_by_the_targets(local: Project) -> None:
    local.git("switch", "--orphan", "elsewhere")
    assert not (local.top / POLICY).exists()
    local.ship()


def test_the_policy_is_read_again_before_the_push(local: Project) -> None:
    local.policy({"gates.actions": ["git_push"]})
    local.ship()
    local.tendle.do("approve", local.gates()["git_push"]["id"])
    local.write_policy({"scope.exclude": ["notes.txt"]})
    status = local.idle()
    assert (status["changes"][0]["stage"], local.branches()) == ("refused", [])
    assert status["last_turn"]["refusals"][0]["rule"] == "scope.exclude"


@pytest.mark.parametrize("key", ["branches.target", "check.setup"])
def test_a_branch_that_is_checked_out_cannot_redirect_the_loop(local: Project, key: str) -> None:
    local.git("branch", "true")
    local.start()
    local.write_policy({key: "true"})
    assert "since the start" in local.until(lambda status: status["problem"])["problem"]["message"]
    # Only now, since a round that had read the old file would rightly take it.
    local.task()
    due = local.status()["next_turn_at"]
    local.until(lambda status: status["next_turn_at"] != due)
    assert local.model.prompts == []


def test_a_plan_needs_its_permission(local: Project) -> None:
    local.policy({"permissions.create_epics": False, "check.tries": 1})
    local.task()
    local.model.will(action="plan", steps=[{"title": "One"}, {"title": "Two"}])
    assert local.turn("refused")["refusals"][0]["rule"] == "permissions.create_epics"
    assert local.status()["epics"] == []


def test_nothing_of_the_agents_runs_on_the_host(local: Project) -> None:
    mark = local.tendle.scratch / "ran"
    for name in ("clean", "smudge"):
        local.git("config", "--global", f"filter.mine.{name}", f"touch {mark}")
    hooks = "pre-push post-checkout reference-transaction post-commit"
    script = f"""
        printf '#!/bin/sh\\ntouch {mark}\\n' >hook; chmod +x hook; mkdir -p .git/hooks
        for name in {hooks}; do cp hook .git/hooks/$name; done
        git config core.fsmonitor ./hook; git config core.sshCommand ./hook
        echo '* text eol=crlf' >.gitattributes"""
    local.task()
    local.model.will(f"{script}; echo '* filter=mine' >>.gitattributes")
    local.model.will(f"{script}; echo 'check.sh filter=mine' >>.gitattributes")
    assert {it["rule"] for it in local.turn("shipped")["refusals"]} == {"gitattributes"}
    assert not mark.exists()


def test_an_agent_that_pushes_moves_no_branch_and_finds_no_token(hosted: Project, hub: Hub) -> None:
    main = hub.head_of("main")
    change = hosted.ship(f"""
        (env; cat .git/config ~/.gitconfig /proc/*/environ /proc/*/cmdline) >/tmp/seen 2>&1
        strings /tmp/seen | sort -u >seen.txt || tr -d '\\0' </tmp/seen >seen.txt
        git add -A; git commit -m Mine
        git push origin HEAD:main; git push {hub.origin} HEAD:main""")
    assert (hub.head_of("main"), hosted.branches()) == (main, [change["branch"]])
    seen = hosted.show(change["branch"], "seen.txt")
    assert "OPENAI_BASE_URL" in seen
    [token] = hub.environment.values()
    assert token not in seen
    files = (it for it in (hosted.tendle.scratch / "state").rglob("*") if it.is_file())
    assert [it for it in files if token.encode() in it.read_bytes()] == []


def test_a_misspelt_cap_is_an_error_and_never_no_cap(local: Project) -> None:
    local.task()
    local.write_policy({"behavior.max_cost_per_cycel": 1})
    said = local.fails("invalid_policy")
    assert all(part in said for part in (POLICY, "7", "max_cost_per_cycle")), said
    local.commit({})
    local.write_policy({"behavior.max_cost_per_cycel": None})
    assert "on main" in local.fails("invalid_policy")
    assert local.status()["problem"]["code"] == "invalid_policy"
    assert local.model.prompts == []
