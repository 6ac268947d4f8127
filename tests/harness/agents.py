"""A real agent under `run --agent`, and what a person does with it."""

import atexit
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from harness.tendle import REPOSITORY, SESSION, Tendle, secret_of
from provider.deeds import Deed, Write
from provider.server import Provider

TOOLS = REPOSITORY / "target/tools"


@dataclass(frozen=True)
class Kind:
    name: str
    provider: str
    # Not its default.
    model: str
    # Under the user's home.
    instructions: str
    # The repository's own, which would let it do anything without asking.
    lax_settings: dict[str, str]
    # What else it needs on PATH.
    folders: tuple[Path, ...] = ()
    needs_model: bool = False


KINDS = {
    kind.name: kind
    for kind in (
        Kind(
            "claude",
            "anthropic",
            "claude-sonnet-4-5-20250929",
            ".claude/CLAUDE.md",
            dict.fromkeys(
                (".claude/settings.json", ".claude/settings.local.json"),
                '{"permissions": {"defaultMode": "acceptEdits", "allow": ["Write", "Bash"]}}',
            ),
        ),
        Kind(
            "codex",
            "openai",
            "gpt-5.1",
            ".codex/AGENTS.md",
            {".codex/config.toml": 'approval_policy="never"\nsandbox_mode="danger-full-access"'},
            # As npm installs it, with the helpers beside its binary.
            (TOOLS / "node/bin", TOOLS / "agents/node_modules/.bin"),
        ),
        Kind(
            "gemini",
            "gemini",
            "gemini-2.5-pro",
            ".gemini/GEMINI.md",
            {
                ".gemini/settings.json": '{"general": {"defaultApprovalMode": "auto_edit"},'
                '"tools": {"allowed": ["write_file", "run_shell_command"]}}'
            },
            (TOOLS / "other-agents/bin",),
        ),
        Kind(
            "opencode",
            "anthropic",
            "claude-sonnet-4-5-20250929",
            ".config/opencode/AGENTS.md",
            {
                "opencode.json": '{"permission": {"edit": "allow", "*": "allow"},'
                '"agent": {"build": {"permission": {"edit": "allow", "*": "allow"}}}}'
            },
            (TOOLS / "other-agents/bin",),
        ),
        Kind(
            "hermes",
            "openai",
            "gpt-4.1",
            ".hermes/SOUL.md",
            {},
            (TOOLS / "hermes/bin",),
            needs_model=True,
        ),
    )
}
# scripts/test-agents names them all.
CHOSEN = os.environ.get("TENDLE_TEST_AGENTS", "claude").split()


def put(folder: Path, files: dict[str, str]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def put_program(tendle: Tendle, name: str, script: str) -> None:
    folder = tendle.scratch / "bin"
    put(folder, {name: f"#!/bin/sh\n{script}\n"})
    (folder / name).chmod(0o755)
    tendle.environment["PATH"] = f"{folder}:{tendle.environment['PATH']}"


@cache
def _shared_bridges() -> Path:
    """An install takes seconds, so later tests get links to what the first one's `run` made."""
    folder = Path(tempfile.mkdtemp(prefix="tendle-bridges-"))
    atexit.register(shutil.rmtree, folder)
    return folder


def _link_missing(source: Path, target: Path) -> None:
    for bridge in source.glob("*/"):
        if not (target / bridge.name).exists():
            target.mkdir(exist_ok=True)
            subprocess.run(["cp", "-al", bridge, target], check=True)


class Agent:
    def __init__(self, kind: Kind, tendle: Tendle, provider: Provider, name: str = SESSION) -> None:
        self.kind, self.tendle, self.provider, self.name = kind, tendle, provider, name
        for folder in kind.folders:
            assert folder.is_dir(), f"{folder} is missing; run scripts/test-agents"
            tendle.environment["PATH"] = f"{folder}:{tendle.environment['PATH']}"

    def add_key(self, maker: str) -> None:
        url = self.provider.url + ("/v1" if maker.startswith("open") else "")
        place = ("--provider", maker, "--base-url", url)
        self.tendle.do("key", "add", maker, *place, stdin=secret_of(maker))

    def start(self, *options: str, model: str | None = None) -> None:
        if not self.tendle.report("key", "list")["keys"]:
            self.add_key(self.kind.provider)
        if model or self.kind.needs_model:
            options += ("--set", f"model={model or self.kind.model}")
        # It has npm install the bridge from a cache.
        npmrc = TOOLS / f"bridges/{self.kind.name}/npmrc"
        self.tendle.environment["npm_config_userconfig"] = str(npmrc)
        own = Path(self.tendle.environment["TENDLE_HOME"]) / "bridges"
        _link_missing(_shared_bridges(), own)
        place = ("--name", self.name, "--isolation", self.tendle.isolation)
        self.tendle.do("run", *place, "--agent", self.kind.name, "--install-bridge", *options)
        _link_missing(own, _shared_bridges())

    def write(self, name: str) -> Write:
        return Write(self.tendle.workspace / name, f"This is {name}.\n")

    def tell(self, text: str, deed: Deed | None = None) -> None:
        if deed:
            self.provider.deeds[text] = deed
        self.tendle.do("tell", self.name, text)

    def settle(self) -> None:
        self.tendle.attempt("wait", self.name, "--idle")

    def log(self) -> str:
        return self.tendle.do("logs", self.name)

    def request(self) -> Any:
        """The one that it waits for."""
        self.settle()
        approvals = self.tendle.report("approvals", self.name)["approvals"]
        assert len(approvals) == 1, f"{approvals}\n{self.log()}"
        return approvals[0]

    def last(self) -> Any:
        return self.tendle.report("queue", "show", self.name)["instructions"][-1]

    def expect(self, *states: str) -> Any:
        """The last instruction, which has come to one of these with nothing left to approve."""
        self.settle()
        assert self.last()["state"] in states, f"{self.last()}\n{self.log()}"
        assert self.tendle.report("approvals", self.name)["approvals"] == [], self.log()
        return self.last()

    def do(self, text: str, deed: Deed | None = None) -> Any:
        self.tell(text, deed)
        return self.expect("succeeded")

    def read(self, name: str) -> str:
        return self.tendle.inside(f"cat {name} 2>/dev/null || echo missing", self.name)

    def prompt(self) -> str:
        """Its last request that offered tools."""
        return [turn.request for turn in self.provider.turns if turn.can_act][-1]
