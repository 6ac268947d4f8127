"""A person with a repository, who types what a page says."""

import json
import re
import shutil
import subprocess
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

from harness.agents import KINDS, Agent, put, put_program
from harness.certificates import certify
from harness.members import limit
from harness.team import Team, password_of
from harness.tendle import REPOSITORY, Tendle, secret_of
from harness.waiting import PATIENCE_SECONDS
from provider.server import Provider

# Below the ports that the kernel hands out, in the tests' own network.
SERVER_PORT = 7443
SERVER = f"https://localhost:{SERVER_PORT}"
SERVICE = "#!/bin/sh\nexec sleep 600\n"
FILES = {
    "bot": SERVICE,
    "bot.py": "import time\ntime.sleep(600)\n",
    "agent.sh": "#!/bin/sh\necho mended >>notes.txt\necho report >/tmp/report.html\n",
    "notes.txt": "first\n",
    "scripts/release": "",
    "Makefile": "test:\n\ttrue\n",
    "secret.txt": secret_of("anthropic"),
    ".env": "COLOUR=green\n",
    ".gitignore": "*.pem\n.venv\n",
}
BEGIN = """
    chmod +x bot agent.sh
    git config --global user.name Reader
    git config --global user.email reader@example.invalid
    git init --quiet --bare --initial-branch=main ../origin.git
    git init --quiet --initial-branch=main
    git remote add origin "$PWD/../origin.git"
    git add --all
    git commit --quiet --message Begin
    git push --quiet --set-upstream origin main
"""


class Reader:
    def __init__(self, tendle: Tendle, provider: Provider, cleanup: ExitStack) -> None:
        self.tendle, self.provider, self.cleanup = tendle, provider, cleanup
        # The pages name the state directory's usual place.
        state = tendle.home / ".local/share/tendle"
        state.parent.mkdir(parents=True)
        tendle.environment["TENDLE_HOME"] = str(state)
        put(tendle.workspace, FILES)
        shutil.copytree(REPOSITORY / "examples", tendle.workspace / "examples")
        tendle.prepare(BEGIN)
        put_program(tendle, "python", 'exec python3 "$@"')
        put_program(tendle, "notify-send", "true")
        self.claude = Agent(KINDS["claude"], tendle, provider)
        # What stands for the pages' addresses and examples, each a pattern and its replacement.
        self.stand_ins = {
            "^cargo run -q --": "tendle",
            "^curl ": "curl --fail-with-body ",
            "--provider anthropic": rf"\g<0> --base-url {provider.url}",
            r"0\.0\.0\.0:443": f"127.0.0.1:{SERVER_PORT}",
            r"https://tendle\.example\.com": SERVER,
        }
        self.answer = secret_of("anthropic")

    def certify(self, chain: str, key: str) -> Path:
        certificate, options = certify(self.tendle.scratch)
        shutil.copy(certificate, self.tendle.workspace / chain)
        shutil.copy(options[-1], self.tendle.workspace / key)
        for variable in ("SSL_CERT_FILE", "CURL_CA_BUNDLE"):
            self.tendle.environment[variable] = str(certificate)
        return certificate

    @cached_property
    def team(self) -> Team:
        """The server, with Ada as a member. It takes the place of one that the page has begun."""
        certificate = self.certify("team.pem", "team-key.pem")
        options = ("--tls-cert", "team.pem", "--tls-key", "team-key.pem")
        team = Team(self.tendle, *options, "--url", SERVER, authority=certificate, port=SERVER_PORT)
        self.cleanup.enter_context(closing(team))
        self.cleanup.callback(self.tendle.attempt, "logout", "--force")
        limit(team, "memory=off", "cpus=off", "processes=off")
        team.member("ada")
        return team

    def type(self, command: str) -> subprocess.CompletedProcess[str]:
        for pattern, replacement in self.stand_ins.items():
            command = re.sub(pattern, replacement, command)
        if command.startswith("tendle login "):
            return self._log_in(command)
        return self.tendle.on_host("bash", "-o", "pipefail", "-c", command, stdin=self.answer)

    def _log_in(self, command: str) -> subprocess.CompletedProcess[str]:
        team, pipe = self.team, subprocess.PIPE
        words = ["timeout", str(PATIENCE_SECONDS), *command.split(), "--json"]
        with subprocess.Popen(
            words, stdout=pipe, stderr=pipe, text=True, **self.tendle.setting()
        ) as login:
            assert login.stderr
            team.approve(
                json.loads(login.stderr.readline())["user_code"], "ada", password_of("ada")
            )
            output, errors = login.communicate()
        return subprocess.CompletedProcess(words, login.returncode, output, errors)
