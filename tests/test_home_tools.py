"""Tools that are installed under a home work in a sandbox, and nothing else of the home is there."""

import os
from pathlib import Path

from harness.tendle import SESSION, Tendle

# As pyenv, nvm and pipx lay them out, in a home that only its owner can enter.
INSTALL = r"""
    cd; chmod 700 .; umask 077
    program() { mkdir -p "$(dirname "$1")"; printf '%s\n' "$2" "$3" >"$1"; chmod +x "$1"; }

    python3 -m venv --without-pip --copies .pyenv/versions/3
    echo 3 >.pyenv/version
    program .pyenv/libexec/pyenv '#!/bin/sh' \
        'cd ~/.pyenv; tool=$PWD/versions/$(cat version)/bin/$1; cd "$OLDPWD"; shift; "$tool" "$@"'
    program .pyenv/shims/python '#!/bin/sh' "exec $HOME/.pyenv/libexec/pyenv python \"\$@\""

    nvm=.nvm/versions/node/v1
    program $nvm/lib/node_modules/greet/cli.js '#!/usr/bin/env node' 'console.log(require("words"))'
    mkdir $nvm/bin $nvm/etc $nvm/lib/node_modules/words
    echo 'module.exports = process.execPath' >$nvm/lib/node_modules/words/index.js
    cp "$(command -v node)" $nvm/bin
    ln -s ../lib/node_modules/greet/cli.js $nvm/bin/greet

    pipx=$HOME/.local/share/pipx/venvs/shout
    python3 -m venv --without-pip $pipx
    echo 'print("LOUD")' >"$(echo $pipx/lib/*/site-packages)/loud.py"
    program $pipx/bin/shout "#!$pipx/bin/python" 'import loud'
    mkdir .local/bin
    ln -s $pipx/bin/shout .local/bin
"""
PATH = [".pyenv/shims", ".nvm/versions/node/v1/bin", ".local/bin"]
PRIVATE = [
    "letter.txt",
    ".npmrc",
    ".nvm/versions/node/v1/etc/npmrc",
    ".pyenv/versions/3/pip.conf",
    ".local/bin/.env",
    ".local/share/diary",
]


def test_tools_in_the_home_work_and_come_without_their_neighbours(anyones: Tendle) -> None:
    tendle, home = anyones, anyones.home
    tendle.prepare(f"{INSTALL}\necho made-up-secret | tee {' '.join(PRIVATE)}")
    folders = [str(home / folder) for folder in PATH]
    tendle.environment["PATH"] = ":".join([*folders, tendle.environment["PATH"]])
    script = "python -c 'import sys; print(sys.prefix)'; greet; shout"
    expected = f"{home}/.pyenv/versions/3\n{home}/.nvm/versions/node/v1/bin/node\nLOUD\n"
    assert tendle.prepare(script) == expected

    tendle.run("--detach", "--", "node", "-e", "process.stdin.resume()")
    assert tendle.inside(script) == expected
    tendle.park()
    tendle.wake()

    assert tendle.inside(script) == expected
    assert tendle.inside("grep -rlsI made-up-secret ~ || :") == ""
    assert tendle.attempt("exec", SESSION, "--", "rm", f"{home}/.pyenv/version").returncode != 0
    assert (home / ".pyenv/version").exists()


def test_the_rust_and_python_on_the_testers_path_are_the_same_inside(sandbox: Tendle) -> None:
    """Wherever this machine has them: mostly under rustup, and often under pyenv."""
    sandbox.environment["PATH"] = os.environ["PATH"]
    (sandbox.home / ".rustup").symlink_to(os.environ.get("RUSTUP_HOME", Path.home() / ".rustup"))
    sandbox.prepare("cargo init --quiet --vcs none --name hello")
    script = "cargo --version; python3 -c 'import sqlite3, ssl, sys; print(sys.version)'"

    result = sandbox.run("--", "sh", "-ec", f"{script}; cargo run --quiet --offline")

    assert result.stdout == sandbox.prepare(script) + "Hello, world!\n"
