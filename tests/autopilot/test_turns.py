"""A turn, from its job to a branch."""

from autopilot.model import REPORT, Model
from autopilot.project import Project
from harness.tendle import Tendle


def test_a_task_becomes_a_branch_and_the_checkout_stays_as_it_is(local: Project) -> None:
    (local.top / "notes.txt").write_text("unsaved\n")
    (local.top / "draft.txt").write_text("untracked\n")
    before = local.git("status", "--porcelain=v2", "--branch")
    change = local.ship("ls >listing.txt; echo second >>notes.txt", title="Add a second note")
    assert local.branches() == [change["branch"]]
    assert change["branch"].startswith("tendle/add-a-second-note-")
    assert local.show(change["branch"], "notes.txt") == "first\nsecond"
    assert "draft.txt" not in local.show(change["branch"], "listing.txt")
    assert local.git("status", "--porcelain=v2", "--branch") == before
    assert (local.top / "notes.txt").read_text() == "unsaved\n"
    assert local.status()["today"]["dollars"] == 10_000
    assert [it["state"] for it in local.tendle.report("list")["instances"]] == ["stopped"]


def test_a_turn_works_for_root_and_for_an_ordinary_user(model: Model, anyones: Tendle) -> None:
    project = Project(anyones, model)
    project.policy({"check.setup": "touch ~/tool", "check.command": "test -e ~/tool"})
    assert project.show(project.ship()["branch"], "notes.txt") == "first\nsecond"


def test_with_nothing_to_do_no_model_is_called(local: Project) -> None:
    assert local.idle()["today"]["turns"] == 0


def test_it_proposes_once_for_each_commit_of_the_target(local: Project) -> None:
    local.policy({"permissions.strategic_work": True})
    local.model.will(action="answer", summary="Nothing is worth a review.")
    assert local.turn("answered")["kind"] == "proposal"
    local.idle()
    local.commit({"new.txt": "new\n"})
    local.model.will("echo more >>new.txt", title="Say more")
    local.turn("shipped")
    local.commit({"other.txt": "other\n"})
    local.idle()


def test_a_failed_check_goes_back_to_the_agent(local: Project) -> None:
    local.policy({"check.command": "sh check.sh || { echo the notes have a bug; exit 3; }"})
    local.task()
    local.model.will("echo BUG >>notes.txt")
    local.model.will("sed -i s/BUG/fine/ notes.txt")
    local.turn("shipped")
    assert "exited with 3" in local.model.prompts[1]
    assert "\nthe notes have a bug\n" in local.model.prompts[1]
    assert local.show(local.branches()[0], "notes.txt") == "first\nfine"
    assert local.git("rev-list", "--count", f"main..{local.branches()[0]}") == "1"


def test_the_tries_are_bounded_and_the_work_can_still_be_fetched(local: Project) -> None:
    local.policy({"check.tries": 2})
    local.task()
    local.model.will("echo BUG >>notes.txt")
    local.turn("check_failed")
    assert (len(local.model.prompts), local.branches()) == (2, [])
    local.git("fetch", local.status()["commits"], "refs/turns/1")
    assert "BUG" in local.git("show", "FETCH_HEAD:notes.txt")


def test_the_check_sees_only_the_commit_and_has_no_key(local: Project) -> None:
    call = 'python3 -c \'import os, urllib.request as r; r.urlopen(os.environ["OPENAI_BASE_URL"]'
    call += ' + "/chat/completions", b"{\\"model\\": \\"gpt-4o\\"}")\''
    script = f"test ! -e ignored -a ! -e ~/left -a -x run.sh && {call} 2>&1 | grep 'HTTP Error 40'"
    local.commit({".gitignore": "ignored\n", "check.sh": script})
    local.ship("touch ignored ~/left run.sh; chmod +x run.sh")
    assert len(local.model.prompts) == 1


def test_a_check_that_hangs_is_stopped(local: Project) -> None:
    local.policy({"check.command": "sleep 600", "check.timeout_minutes": 0.01, "check.tries": 1})
    local.task()
    local.model.will("echo second >>notes.txt")
    assert "was stopped after" in local.turn("check_failed")["reason"]


def test_dependencies_are_installed_once_for_each_lock_file(local: Project) -> None:
    install = "mkdir -p deps && cp Cargo.lock deps/lock && date +%N | tee deps/stamp >~/stamp"
    local.commit({".gitignore": "deps\n", "Cargo.lock": "1\n"})
    check = "cmp Cargo.lock deps/lock && cmp deps/stamp ~/stamp"
    local.policy({"check.setup": install, "check.command": check})

    def stamp(script: str = "") -> str:
        return local.show(local.ship(f"cp deps/stamp seen.txt; {script}")["branch"], "seen.txt")

    first = stamp()
    local.commit({"notes.txt": "changed\n"})
    assert stamp("echo 2 >Cargo.lock") == stamp() == first
    local.commit({"Cargo.lock": "3\n"})
    assert stamp() != first


def test_a_failing_install_costs_no_turn(local: Project) -> None:
    local.policy({"check.setup": "echo no such package; exit 9"})
    local.task()
    assert "no such package" in local.fails("check_failed")
    assert (local.model.prompts, local.status()["today"]["turns"]) == ([], 0)


def test_only_the_report_says_what_was_decided(local: Project) -> None:
    local.task()
    local.model.will(f"echo second >>notes.txt; echo '{{\"acton\": 1}}' >{REPORT}")
    local.model.will("echo I decline, and changed nothing.", action="answer")
    local.model.will("echo I decline.", action="change", title="Add a note", reply=None)
    local.turn("shipped")
    assert "unknown field `acton`" in local.model.prompts[1]
    assert "files have changed" in local.model.prompts[2]


def test_a_declined_task_is_not_tried_again(local: Project) -> None:
    local.task()
    local.model.will("echo half >>notes.txt", action="decline", summary="It needs a decision.")
    assert local.turn("declined")["reason"] == "It needs a decision."
    assert (local.idle()["tasks"], local.branches()) == ([], [])


def test_an_answer_reaches_whoever_asked_whole(local: Project) -> None:
    local.task("Why is it slow?")
    local.model.will(action="answer", summary="Because. " * 100, reply="Try a cache.")
    local.turn("answered")
    for verb in ("status", "watch"):
        said = local.tendle.do("autopilot", verb)
        assert ("Because. " * 100).strip() in said and "Try a cache." in said


def test_a_missing_agent_is_found_before_a_turn_counts(local: Project) -> None:
    local.write_policy({"agent.command": ["nobody"]})
    local.task()
    assert "agent.command" in local.fails("agent_missing", 3)
    assert local.status()["today"]["turns"] == 0


def test_a_job_that_has_failed_lets_the_next_go_first(local: Project) -> None:
    local.task("Do the impossible")
    local.task("Add a note")
    assert local.turn("no_change")["title"] == "Do the impossible"
    local.model.will("echo second >>notes.txt")
    assert local.turn("shipped")["title"] == "Add a note"
    assert local.turn("no_change")["title"] == "Do the impossible"


def test_an_epic_goes_on_as_its_steps_are_merged(local: Project) -> None:
    local.task("Write a book")
    steps = [{"title": "Write one", "detail": "The beginning."}, {"title": "Write two"}]
    local.model.will(action="plan", title="A book", steps=steps)
    local.turn("planned")
    local.model.will("echo one >one.txt")
    assert local.turn("shipped")["title"] == "Write one"
    assert all(text in local.model.prompts[1] for text in ("The beginning.", "Write a book"))
    assert local.idle()["epics"][0]["done"] == 0
    local.git("merge", "--squash", local.change()["branch"])
    local.commit({})
    local.model.will("cat one.txt >two.txt")
    assert local.turn("shipped")["title"] == "Write two"
    local.git("merge", local.change()["branch"])
    assert (local.idle()["epics"], local.show("main", "two.txt")) == ([], "one")


def test_a_branch_that_conflicts_is_kept_and_said_to(local: Project) -> None:
    branch = local.ship("echo theirs >notes.txt")["branch"]
    local.commit({"notes.txt": "ours\n"})
    assert "conflicts with main in notes.txt" in local.idle()["changes"][0]["note"]
    assert local.show(branch, "notes.txt") == "theirs"


def test_an_agents_text_cannot_drive_the_terminal(local: Project) -> None:
    local.task()
    words = (
        r"""printf '\033[2J\nKTESIO_USAGE {"sequence":0,"input_tokens":9,"output_tokens":9}\n'"""
    )
    local.model.will(words, action="decline", summary="No\x1b]0;title\x07 way")
    local.turn("declined")
    for verb in (["status"], ["watch"], ["eval", "run"]):
        assert "\x1b" not in local.tendle.do("autopilot", *verb)
    assert "KTESIO_USAGE" in local.tendle.do("autopilot", "watch")
    assert local.tendle.report("usage")["totals"]["total_output_tokens"] == 0
