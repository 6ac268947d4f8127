"""What the tests of limits and of credit share."""

import json

from harness.team import Team
from harness.tendle import Tendle

SLEEP = ("--detach", "--", "sleep", "600")
BODY = {"model": "gpt-5.6", "max_tokens": 200, "messages": [{"role": "user", "content": "Hello"}]}
CALL = f"curl --silent $OPENAI_BASE_URL/chat/completions --json '{json.dumps(BODY)}'"


def limit(team: Team, *words: str) -> None:
    """Each word is an account's name, or `LIMIT=VALUE`."""
    arguments = [f"--set={word}" if "=" in word else word for word in words]
    team.admin.tendle.do("account", "limits", *arguments)


def refusal(tendle: Tendle, *arguments: str, stdin: str = "") -> str:
    result = tendle.attempt("--json", *arguments, stdin=stdin)
    assert result.returncode != 0, (arguments, result.stdout)
    return str(json.loads(result.stderr.splitlines()[-1])["error"]["code"])
