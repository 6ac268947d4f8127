"""A turn, from its job to a branch."""

from autopilot.project import Project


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
