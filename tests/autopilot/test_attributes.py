"""What git would convert or fetch, and the autopilot does not."""

from autopilot.project import Project
from harness.agents import put

RULES = """\
* text=auto
*.bin filter=lfs -text
*.bat text eol=crlf
*.raw -text
*.rc working-tree-encoding=UTF-16
"""
CRLF = r"printf 'a\r\n' >"


def test_a_file_that_git_would_convert_is_refused_and_any_other_ships(local: Project) -> None:
    put(local.top, {"old.txt": "a\r\n"})
    local.commit({})
    files = {"old.bin": "pointer\n", "gone.bin": "pointer\n", "vault/old": "sealed\n"}
    local.commit({".gitattributes": RULES, "vault/.gitattributes": "* filter=crypt\n", **files})
    local.policy({"check.tries": 1})

    local.task()
    local.model.will(
        f"echo more >>old.bin; echo plain >vault/new; rm vault/.gitattributes; {CRLF}new.bat;"
        rf" {CRLF}new.txt; printf '\377\376a\0' >new.rc"
    )
    refusals = local.turn("refused")["refusals"]
    assert {it["rule"] for it in refusals} == {"gitattributes"}
    reasons = {it["path"]: it["reason"] for it in refusals}
    expected = {"old.bin": "'lfs'", "vault/new": "'crypt'", "new.rc": "UTF-8"}
    expected |= {"new.bat": "LF line ends", "new.txt": "LF line ends"}
    assert reasons.keys() == expected.keys()
    assert all(words in reasons[path] for path, words in expected.items()), reasons
    assert "those in LFS are pointers" in local.model.prompts[0]

    local.model.will(
        f"rm gone.bin; chmod +x old.bin; echo a >new.bat; echo a >new.rc; {CRLF}new.raw;"
        rf" {CRLF}>old.txt; printf '\0\r\n' >picture"
    )
    local.turn("shipped")


def test_everybody_is_told_that_submodules_are_empty(hosted: Project) -> None:
    head = hosted.git("rev-parse", "HEAD")
    (hosted.top / "library").mkdir()
    hosted.git("update-index", "--add", "--cacheinfo", f"160000,{head},library")
    hosted.commit({})
    words = "submodules are empty folders"
    assert words in hosted.tendle.attempt("autopilot", "setup").stderr
    branch = hosted.ship()["branch"]
    assert hosted.hub and words in hosted.hub.pulls()[0].body
    assert words in hosted.model.prompts[0]
    hosted.show(branch, "notes.txt")
    assert head in hosted.git("ls-tree", "FETCH_HEAD", "library")
