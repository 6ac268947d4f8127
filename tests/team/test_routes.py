"""Every route in the served document, tried by those whom it is not for."""

import itertools
import json
import re
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any

import pytest

from harness.openapi import Operation, Request, Values, operations
from harness.team import Person, Team

SLEEP = ("--detach", "--", "sleep", "600")
DIGEST = "0" * 64
PUBLIC = {"/health", "/openapi.json"}
# They make something of the caller's own under the victim's name, which would then hide it.
LAST = {"POST /v1/budgets/{pool}", "POST /v1/memory/entries"}
# Its stream never ends, its figures move, or it waits.
NOT_STEADY = ("/output", "/checks", "/progress", "/wait")
ENDLESS = {"/v1/fleet"}
# Times, ids, scratch folders and the like, which differ between any two members. `pending` is
# the length of a queue that all accounts share, and `seq` counts the events of all.
MOVING = re.compile(
    r'\d{4}-\d\d-\d\dT[\d:.]+Z|\b\w?[0-9a-f]{10,16}\b|/tendle-\w+|"(weight|pid|seq|token|pending)":[^,}]+'
)
# Each has an address of its own, or the limit on bad tokens would answer in the routes' place.
sources = (f"127.1.{n // 250}.{n % 250 + 1}" for n in itertools.count())


@dataclass(frozen=True)
class Names:
    account: str
    session: str
    session_id: str
    key: str
    pool: str
    approval: str
    scope: str
    entry: str
    edge: str
    token: str
    token_id: str

    def values(self) -> Values:
        return {
            "account": [self.account],
            "session": [self.session],
            "sessions.session": [self.session, f"@{self.session_id}"],
            "sessions.id": [self.session_id],
            "sessions.checkpoint": ["1"],
            "sessions.from": [DIGEST],
            "sessions.to": [DIGEST],
            "key": [self.key],
            "keys": [[self.key]],
            "pool": [self.pool],
            "pools": [[self.pool]],
            "holder": [self.pool, self.session],
            "approvals.id": [self.approval],
            "autopilot": ["autopilot-0123ab"],
            "scope": [self.scope],
            "all_scopes": [True],
            "cue": ["boiler"],
            "memory.id": [self.entry, self.edge],
            "memory.ids": [[self.entry]],
            "memory.from": [self.entry],
            "memory.to": [self.entry],
            "token": [self.token, self.token_id],
        }

    def hidden_in(self, text: str) -> str:
        for field, name in sorted(asdict(self).items(), key=lambda it: -len(it[1])):
            text = re.sub(rf"\b{name}\b", f"<{field}>", text)
        return text


NOBODYS = Names(
    *("nobody", "no-session", "0123456789abcdef", "no-key", "no-pool", "no-approval"),
    *("no-scope", "no-entry", "no-edge", "no-token", "fedcba9876543210"),
)


def ask(team: Team, token: str | None, operation: Operation, request: Request) -> tuple[int, str]:
    """Every answer is also held to the document."""
    headers = request.headers | ({"Authorization": f"Bearer {token}"} if token else {})
    with closing(team.connect()) as connection:
        connection.source_address = (next(sources), 0)  # type: ignore[attr-defined]
        connection.request(request.method, request.target, request.body, headers)
        response = connection.getresponse()
        read = response.readline if operation.path in ENDLESS else response.read
        text = read().decode(errors="replace")
    operation.check(response.status, response.headers.get_content_type(), text)
    return response.status, text


def done(person: Person, method: str, path: str, body: Any = None) -> Any:
    status, answer = person.api(method, path, body)
    assert status == 200, answer
    return answer


@pytest.fixture
def table(team: Team) -> list[Operation]:
    found = operations(team.api(None, "GET", "/openapi.json")[1])
    return sorted(found, key=lambda it: str(it) in LAST)


@pytest.fixture
def victim(team: Team) -> Person:
    team.server.do("memory", "model", "--off")
    return team.member("victim")


@pytest.fixture
def theirs(victim: Person) -> Names:
    tendle, scope = victim.tendle, {"scope": "v-scope"}
    tendle.do("key", "add", "v-key", "--provider", "openai", stdin="made-up-key")
    tendle.do("budget", "set", "v-pool", "--tokens", "1000")
    tendle.do("run", "--name", "v-session", "--key", "v-key", "--pool", "v-pool", *SLEEP)
    tendle.do("save", "v-session")
    gate = {"id": "v-approval", "action": "merge", "title": "v-title", "detail": ""}
    done(victim, "POST", "/v1/sessions/v-session/gates", gate)
    for entry, text in (("v-entry", "The boiler is v-text."), ("v-other", "Cats purr.")):
        done(victim, "POST", "/v1/memory/entries", scope | {"id": entry, "text": text})
    edge = {"action": "propose", "from": "v-entry", "relation": "supports", "to": "v-other"}
    return Names(
        account=victim.name,
        session="v-session",
        session_id=done(victim, "GET", "/v1/sessions/v-session")["instance"]["id"],
        key="v-key",
        pool="v-pool",
        approval=done(victim, "GET", "/v1/approvals")["approvals"][0]["id"],
        scope="v-scope",
        entry="v-entry",
        edge=done(victim, "POST", "/v1/memory/edges", scope | edge)["edges"][0]["id"],
        token="v-token",
        token_id=done(victim, "POST", "/v1/tokens", {"name": "v-token"})["id"],
    )


def belongings(victim: Person, theirs: Names, table: list[Operation]) -> dict[str, tuple[int, str]]:
    """All that the victim can read."""
    seen = {}
    for it in table:
        if (it.method, it.access) == ("GET", "account") and not it.path.endswith(NOT_STEADY):
            for request in it.requests(theirs.values()):
                status, text = ask(victim.team, victim.token, it, request)
                seen[request.target] = status, re.sub(r'"(weight|pending)":[^,}]+', "", text)
    return seen


def test_without_a_valid_token_only_the_public_routes_answer(
    team: Team, table: list[Operation], victim: Person, theirs: Names
) -> None:
    expired = victim.expired_token()
    before = belongings(victim, theirs, table)
    for it, token in itertools.product(table, (None, expired)):
        if it.access != "public":
            status, text = ask(team, token, it, it.requests(theirs.values())[0])
            assert (status, json.loads(text)["error"]["code"]) == (401, "not_signed_in"), str(it)

    public = {
        it.path for it in table if it.access == "public" and "Sign-in" not in it.facts["tags"]
    }
    assert public == PUBLIC
    assert belongings(victim, theirs, table) == before


def test_what_is_anothers_looks_exactly_like_what_is_missing(
    team: Team, table: list[Operation], victim: Person, theirs: Names
) -> None:
    """Two members do the same, one with the victim's names and one with nobody's."""
    before = belongings(victim, theirs, table)
    for word in ("v-session", "v-key", "v-pool", "v-title", "v-text", "v-token"):
        assert any(status == 200 and word in text for status, text in before.values()), word
    pair = [(team.member("mallory"), theirs), (team.member("control"), NOBODYS)]
    for person, _ in pair:
        person.tendle.do("run", "--name", "own", *SLEEP)

    for it in (it for it in table if it.access == "account"):
        answers = []
        for person, names in pair:
            requests = it.requests(names.values())
            if str(it) == "POST /v1/sessions/{session}/keys":
                requests += it.requests({**names.values(), "sessions.session": ["own"]})
            answers.append([ask(team, person.token, it, request) for request in requests])
        for probed, missing in zip(*answers, strict=True):
            assert "malformed" not in missing[1].replace("malformed_lines", ""), (str(it), missing)
            assert not re.search(r"\bv-|victim", missing[1]), (str(it), missing)
            assert "{session}" not in it.path or probed[0] == 404, (str(it), probed)
            plain = [
                (status, MOVING.sub("", names.hidden_in(text).replace(person.name, "")))
                for (status, text), (person, names) in zip((probed, missing), pair, strict=True)
            ]
            assert plain[0] == plain[1], str(it)

    assert belongings(victim, theirs, table) == before


def test_a_new_session_cannot_take_anothers_key_or_pool(
    team: Team, table: list[Operation], victim: Person, theirs: Names
) -> None:
    before, mallory = belongings(victim, theirs, table), team.member("mallory").tendle
    for field in ("key", "pool"):
        answers = set()
        for names in (theirs, NOBODYS):
            result = mallory.attempt(
                "run", "--name", "own", f"--{field}", getattr(names, field), *SLEEP
            )
            answers.add((result.returncode, names.hidden_in(result.stderr)))
        assert [code for code, _ in answers] == [3], answers
    assert belongings(victim, theirs, table) == before


def test_a_member_is_refused_what_is_an_administrators_or_local(
    team: Team, table: list[Operation], victim: Person, theirs: Names
) -> None:
    before, member = belongings(victim, theirs, table), team.member("mallory")
    refused = {"administrator": [member], "local": [member, team.admin]}
    assert all(any(it.access == access for it in table) for access in refused)
    for it in table:
        for person in refused.get(it.access, []):
            status, text = ask(team, person.token, it, it.requests(theirs.values())[0])
            assert (status, json.loads(text)["error"]["code"]) == (403, "not_permitted"), str(it)
    assert belongings(victim, theirs, table) == before


def test_the_owner_can_do_what_the_others_could_not(victim: Person, theirs: Names) -> None:
    decided = done(victim, "POST", f"/v1/approvals/{theirs.approval}", {"allow": True})
    assert decided["decision"] == "approved"
    for session in (theirs.session, f"@{theirs.session_id}"):
        assert done(victim, "GET", f"/v1/sessions/{session}")["instance"]["state"] == "running"


def test_an_administrators_answers_match_the_document(
    team: Team, table: list[Operation], theirs: Names
) -> None:
    for it in table:
        if it.method == "GET" and (it.access == "administrator" or it.path in PUBLIC):
            assert ask(team, team.admin.token, it, it.requests(theirs.values())[0])[0] == 200
