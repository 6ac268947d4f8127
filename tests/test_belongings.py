"""The user's instruction files and skills come into an agent's sandbox, and nothing private."""

from harness.agents import put_program
from harness.tendle import Tendle
from provider.server import Provider

HOME = """
    cd; umask 077
    mkdir -p .claude/rules .claude/skills/stowed .aws dotfiles/linked/bin dotfiles/stowed
    for file in notes.md linked/SKILL.md linked/bin/run stowed/SKILL.md stowed/config.py; do
        echo public >dotfiles/$file
    done
    chmod +x dotfiles/linked/bin/run
    ln -s ../dotfiles/notes.md .claude/CLAUDE.md
    ln -s ~/dotfiles/linked .claude/skills
    ln -s ~/dotfiles/stowed/* .claude/skills/stowed

    for file in .claude/.credentials.json .claude/settings.json .aws/sso.json letter.md \
        dotfiles/linked/.env dotfiles/linked/auth.json dotfiles/linked/settings.local.json
    do echo made-up-secret >$file; done
    ln -s ../.credentials.json .claude/rules/login.md
    ln -s ~/.aws .claude/rules/cloud
    ln -s ~ .claude/rules/home
    ln -s ~/.aws/sso.json dotfiles/linked/data.json
    ln -s .env dotfiles/linked/values.txt
    ln -s .. dotfiles/linked/bin/loop
    ln -s nowhere .claude/agents
    mkfifo .claude/rules/pipe.md
    truncate -s 2M dotfiles/linked/large.md
"""
BROUGHT = [
    "CLAUDE.md",
    "skills/linked/SKILL.md",
    "skills/linked/bin/run",
    "skills/stowed/SKILL.md",
    "skills/stowed/config.py",
]


def test_links_are_followed_but_never_to_what_is_private(
    anyones: Tendle, provider: Provider
) -> None:
    anyones.prepare(HOME)
    put_program(anyones, "claude-agent-acp", "exec cat >/dev/null")
    anyones.add_keys(provider.url)

    result = anyones.run("--agent", "claude", "--detach")

    assert "not brought along" in result.stderr
    files = anyones.inside("cd ~/.claude; find * ! -type d ! -path settings.json")
    assert sorted(files.split()) == BROUGHT
    assert (
        anyones.inside("cd ~/.claude; test -x skills/linked/bin/run; cat CLAUDE.md") == "public\n"
    )
    assert anyones.inside("grep -rlsI made-up-secret ~ || :") == ""
