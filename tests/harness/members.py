"""What the tests of a team's members share."""

import json

from harness.team import Team
from harness.tendle import Tendle, secret_of
from provider.server import Provider

SLEEP = ("--detach", "--", "sleep", "600")
BODY = {"model": "gpt-5.6", "max_tokens": 200, "messages": [{"role": "user", "content": "Hello"}]}
CALL = f"curl --silent $OPENAI_BASE_URL/chat/completions --json '{json.dumps(BODY)}'"


def limit(team: Team, *words: str) -> None:
    """Each word is an account's name, or `LIMIT=VALUE`."""
    arguments = [f"--set={word}" if "=" in word else word for word in words]
    team.admin.tendle.do("account", "limits", *arguments)


def share_key(team: Team, provider: Provider) -> None:
    place = ("--provider", "openai", "--base-url", f"{provider.url}/v1")
    team.admin.tendle.do("key", "add", "team", *place, stdin=secret_of("openai"))
    team.admin.tendle.do("key", "share", "team")


def failure(tendle: Tendle, *arguments: str, stdin: str = "") -> tuple[int, str]:
    """The exit code, and the error's."""
    result = tendle.attempt("--json", *arguments, stdin=stdin)
    assert result.returncode != 0, (arguments, result.stdout)
    return result.returncode, json.loads(result.stderr.splitlines()[-1])["error"]["code"]


def refusal(tendle: Tendle, *arguments: str, stdin: str = "") -> str:
    return failure(tendle, *arguments, stdin=stdin)[1]
