"""Other ways to keep versions of a folder. `save` returns milliseconds."""

from pathlib import Path

from ...process import command

PATIENCE = 900


def versions() -> str:
    git = command(["git", "--version"]).output.split()[2]
    return f"git {git} and restic {command(['restic', 'version']).output.split()[1]}"


class Git:
    """A shadow repository, as coding agents keep. By default git syncs none of this."""

    def __init__(self, home: Path, tree: Path) -> None:
        home.mkdir()
        (home / ".gitconfig").write_text(
            "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n"
        )
        self._variables = {
            "HOME": str(home),
            "GIT_DIR": str(home / "repository"),
            "GIT_WORK_TREE": str(tree),
        }
        command(["git", "init", "--quiet"], self._variables)

    def save(self) -> float:
        steps = [["add", "--all"], ["commit", "--quiet", "--message=save"]]
        return sum(command(["git", *step], self._variables, PATIENCE).ms for step in steps)


class Restic:
    def __init__(self, home: Path, tree: Path) -> None:
        home.mkdir()
        self._tree = tree
        self._variables = {
            "HOME": str(home),
            "RESTIC_REPOSITORY": str(home / "repository"),
            "RESTIC_PASSWORD": "made-up",
        }
        command(["restic", "init"], self._variables)

    def save(self) -> float:
        return command(["restic", "backup", "--quiet", self._tree], self._variables, PATIENCE).ms
