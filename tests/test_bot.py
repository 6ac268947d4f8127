"""A bot with a git-ignored virtualenv and a `.env` runs by prefixing its usual command."""

import shlex
import shutil
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from harness.checks import assert_only_bound_key_was_sent
from harness.commands import PROGRAMS
from harness.tendle import SESSION, Tendle, secret_of
from harness.toolbox import place
from harness.waiting import wait_until
from provider.server import Provider
from provider.turn import TEXT

KEY = secret_of("openai")


def install(name: str, packages: Path) -> None:
    """Takes a package, with all that it needs, from the virtualenv that runs the tests."""
    package = metadata.distribution(name)
    for file in package.files or []:
        if ".." not in file.parts and not (packages / file).exists():
            (packages / file).parent.mkdir(parents=True, exist_ok=True)
            place(Path(file.locate()), packages / file)
    for need in map(Requirement, package.requires or []):
        if need.marker is None or need.marker.evaluate({"extra": ""}):
            install(need.name, packages)


@pytest.fixture
def project(sandbox: Tendle, provider: Provider) -> Tendle:
    folder = sandbox.workspace
    shutil.copy(PROGRAMS / "bot.py", folder)
    (folder / ".gitignore").write_text(".venv\n.env\n")
    (folder / ".env").write_text(
        f"OPENAI_API_KEY={KEY}\nOPENAI_BASE_URL={provider.url}/v1\nBOT_MODEL=gpt-5.6\n"
    )
    # On the Python behind the tests' own, which is on no PATH here and often in somebody's home.
    sandbox.prepare(f"""
        {shlex.quote(sys.executable)} -m venv --without-pip .venv
        git init --quiet
        git add .
        git -c user.name=Someone -c user.email=someone@example.com commit --quiet -m Begin
    """)
    install("openai", Path(sysconfig.get_path("purelib", "venv", {"base": folder / ".venv"})))
    return sandbox


# One test, since a virtualenv that has been synced takes some disks ten seconds to delete.
def test_a_bot_runs_by_prefixing_its_usual_command_and_its_key_stays_outside(
    project: Tendle, provider: Provider
) -> None:
    for typed in (
        "tendle run --env-file .env -- .venv/bin/python bot.py",
        ". .venv/bin/activate; tendle run --env-file .env -- python bot.py",
    ):
        assert project.prepare(typed) == f"{TEXT} {project.workspace}/.venv\n"
    sessions = project.report("list")["instances"]
    assert [(each["isolation"], each["usage"]["calls"]) for each in sessions] == [
        ("sandbox", 1)
    ] * 2
    assert project.prepare("git status --porcelain") == ""

    project.run("--detach", "--env-file", ".env", "--", ".venv/bin/python", "bot.py")
    wait_until(lambda: TEXT in project.do("logs", SESSION), "the bot has its answer")

    # Read out and searched here, since a search inside would bring the key in.
    files = "find . $HOME /tmp /dev/shm -xdev -name .venv -prune -o -type f -exec cat {} +"
    everything = f"{{ cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline || :; {files}; }} 2>&1"
    seen = project.inside(f"{everything} | tr -cd '[:print:]'")

    assert "BOT_MODEL=gpt-5.6" in seen and "import OpenAI" in seen
    assert KEY not in seen
    assert project.inside("ls -A").split() == [".git", ".gitignore", ".venv", "bot.py"]
    assert_only_bound_key_was_sent(provider, "openai")
