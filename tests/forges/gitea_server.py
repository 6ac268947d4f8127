"""The real Gitea, on loopback and with its state in a scratch folder."""

import base64
import json
import socket
import subprocess
import tempfile
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Self

from forges.front import Answer, Call
from forges.hub import MAINTAINER, OWNER, PILOT, STRANGER, TOOLS, WRITERS
from harness.waiting import PATIENCE_SECONDS, wait_until

BINARY = TOOLS / "gitea/bin/gitea"
PASSWORD = "made-up-password"
# Exactly those that the manual asks for.
SCOPES = ["write:repository", "write:issue", "read:user", "read:organization"]
SETTINGS = """\
WORK_PATH = {folder}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 3
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


class Refusal(Exception):
    pass


class GiteaServer:
    def __enter__(self) -> Self:
        with ExitStack() as stack:
            scratch = tempfile.TemporaryDirectory(prefix="gitea-", ignore_cleanup_errors=True)
            self._start(Path(stack.enter_context(scratch)), stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _start(self, folder: Path, stack: ExitStack) -> None:
        if not BINARY.is_file():
            raise FileNotFoundError(f"{BINARY} is missing; run scripts/tools")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (folder / "app.ini").write_text(SETTINGS.format(folder=folder, port=self.port))
        gitea = [str(BINARY.resolve()), "--config", str(folder / "app.ini")]
        log = stack.enter_context((folder / "output").open("w"))
        environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "USER": "tester"}
        setting: dict[str, Any] = {"env": environment, "cwd": folder, "stdout": log, "stderr": log}
        admin = "admin user create --admin --username root --email root@example.invalid"
        for command in ("migrate", f"{admin} --password {PASSWORD} --must-change-password=false"):
            done = subprocess.run(
                [*gitea, *command.split()], check=False, timeout=PATIENCE_SECONDS, **setting
            )
            assert done.returncode == 0, (folder / "output").read_text()
        process = stack.enter_context(subprocess.Popen([*gitea, "web"], **setting))
        stack.callback(process.kill)

        def is_up() -> bool:
            assert process.poll() is None, (folder / "output").read_text()
            try:
                return self.forward(Call("GET", "/api/v1/version", {})).status == 200
            except ConnectionError:
                return False

        wait_until(is_up, "Gitea answers")
        self._admin_token = self._token("root", ["all"])
        for name in (OWNER, STRANGER, *WRITERS):
            user = {"username": name, "email": f"{name}@example.invalid", "password": PASSWORD}
            self.api("POST", "/admin/users", {**user, "must_change_password": False}, by="root")
        self.tokens = {name: self._token(name, SCOPES) for name in (PILOT, MAINTAINER, STRANGER)}

    def forward(self, call: Call) -> Answer:
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)) as link:
            link.request(call.method, call.path, call.body or None, call.headers)
            reply = link.getresponse()
            headers = {name.lower(): value for name, value in reply.getheaders()}
            return Answer(reply.status, headers, reply.read())

    def api(self, method: str, path: str, body: object = None, by: str = OWNER) -> Any:
        login = {"authorization": f"token {self._admin_token}", "sudo": by}
        return self._json(method, path, body, login)

    def render(self, wish: dict[str, str]) -> str:
        headers = {
            "content-type": "application/json",
            "authorization": f"token {self._admin_token}",
        }
        call = Call("POST", "/api/v1/markdown", headers, json.dumps(wish).encode())
        return self.forward(call).body.decode()

    def _token(self, user: str, scopes: list[str]) -> str:
        login = {
            "authorization": f"Basic {base64.b64encode(f'{user}:{PASSWORD}'.encode()).decode()}"
        }
        wish = {"name": "tests", "scopes": scopes}
        return str(self._json("POST", f"/users/{user}/tokens", wish, login)["sha1"])

    def _json(self, method: str, path: str, body: object, login: dict[str, str]) -> Any:
        headers = {"content-type": "application/json", **login}
        sent = b"" if body is None else json.dumps(body).encode()
        answer = self.forward(Call(method, f"/api/v1{path}", headers, sent))
        if answer.status >= 300:
            raise Refusal(answer.status, method, path, answer.body)
        return json.loads(answer.body or "null")
