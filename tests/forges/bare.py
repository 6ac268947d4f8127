"""The real git repository behind the stand-in."""

import subprocess
from pathlib import Path

from forges.front import Answer, Call

# Not the harness's, which imports pytest.
PATIENCE_SECONDS = 60


class Bare:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._environment = {
            "PATH": "/usr/bin:/bin",
            "GIT_DIR": str(folder),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.git("init", "--bare", "--initial-branch=main")
        self.git("config", "user.name", "Forge")
        self.git("config", "user.email", "forge@example.invalid")
        self.git("config", "receive.autogc", "false")
        self.git("config", "uploadpack.allowFilter", "true")
        self.git("config", "uploadpack.allowAnySHA1InWant", "true")

    def git(self, *arguments: str) -> str:
        return self._run(arguments, b"", {}).decode().strip()

    def heads(self) -> dict[str, str]:
        lines = self.git("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in lines.splitlines())

    def merge(self, head: str, target: str, message: str, squash: bool) -> str | None:
        """The new commit, or None if there is a conflict."""
        base = self.heads()[target]
        try:
            tree = self.git("merge-tree", "--write-tree", base, head)
        except subprocess.CalledProcessError:
            return None
        parents = ["-p", base] if squash else ["-p", base, "-p", head]
        commit = self.git("commit-tree", tree, *parents, "-m", message)
        self.git("update-ref", f"refs/heads/{target}", commit, base)
        return commit

    def serve(self, call: Call, user: str) -> Answer:
        path, _, query = call.path.partition("?")
        gateway = {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": path.partition(".git")[2],
            "QUERY_STRING": query,
            "REQUEST_METHOD": call.method,
            "REMOTE_USER": user,
            "CONTENT_TYPE": call.headers.get("content-type", ""),
            "CONTENT_LENGTH": str(len(call.body)),
            "HTTP_CONTENT_ENCODING": call.headers.get("content-encoding", ""),
            "GIT_PROTOCOL": call.headers.get("git-protocol", ""),
        }
        output = self._run(("http-backend",), call.body, gateway, check=False)
        head, _, body = output.partition(b"\r\n\r\n")
        lines = (line.partition(": ") for line in head.decode().splitlines())
        headers = {name.lower(): value for name, _, value in lines}
        return Answer(int(headers.pop("status", "200")[:3]), headers, body)

    def _run(
        self, arguments: tuple[str, ...], stdin: bytes, more: dict[str, str], check: bool = True
    ) -> bytes:
        return subprocess.run(
            ["git", *arguments],
            input=stdin,
            env=self._environment | more,
            cwd=self.folder,
            capture_output=True,
            check=check,
            timeout=PATIENCE_SECONDS,
        ).stdout
