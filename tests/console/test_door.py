"""The console of the daemon's own user: its files, its links, and what its token can do."""

import http.client
import json
import socket
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import Page

from harness.console import Console
from harness.openapi import operations
from harness.tendle import REPOSITORY, Tendle, secret_of
from harness.waiting import wait_until

ASSETS = REPOSITORY / "crates/tendle-console/assets"
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
MEDIA = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def listeners() -> set[str]:
    """Of this test's own network."""
    tables = (Path(f"/proc/net/{name}") for name in ("tcp", "tcp6"))
    rows = (row.split() for it in tables if it.exists() for row in it.read_text().splitlines()[1:])
    return {row[1] for row in rows if row[3] == "0A"}


def test_every_file_is_served_as_it_is_under_the_policy(keyless: Tendle) -> None:
    console = Console(keyless)
    files = {f"/console/{it.relative_to(ASSETS)}": it for it in ASSETS.rglob("*") if it.is_file()}
    for path, file in (files | {"/console/": ASSETS / "index.html"}).items():
        answer = console.fetch("GET", path)
        assert (answer.status, answer.text) == (200, file.read_text()), path
        assert answer.headers.get_content_type() == MEDIA[file.suffix]
        for name, value in {
            "Content-Security-Policy": POLICY,
            "X-Content-Type-Options": "nosniff",
            "X-Frame-Options": "DENY",
            "Referrer-Policy": "no-referrer",
            "Cache-Control": "no-cache",
        }.items():
            assert answer.headers.get_all(name) == [value], (path, name)
        for held, status in ((answer.headers["ETag"], 304), ('"older"', 200)):
            assert console.fetch("GET", path, None, {"If-None-Match": held}).status == status
    for path in ("/", "/console"):
        assert console.fetch("GET", path).headers["Location"] == "/console/"
    for path in ("missing.js", "../Cargo.toml", "%2e%2e/assets/index.html"):
        assert console.fetch("GET", f"/console/{path}").status == 404


def test_nothing_listens_until_it_is_asked_for_nor_after_it_is_closed(keyless: Tendle) -> None:
    before = listeners()
    keyless.do("daemon", "start")
    assert listeners() <= before
    console = Console(keyless)
    token = console.token()
    assert listeners() - before == {f"0100007F:{console.port:04X}"}
    assert Console(keyless).url == console.url

    assert keyless.report("console", "--off")["signed_out"] == 1
    assert listeners() <= before
    assert Console(keyless, f"--port={console.port}").api(token, "GET", "/v1/whoami")[0] == 401


def test_a_link_works_once_and_signing_out_ends_its_token(keyless: Tendle) -> None:
    console = Console(keyless)
    assert console.api(None, "GET", "/v1/sessions")[0] == 401
    assert console.api(console.code, "GET", "/v1/sessions")[0] == 401
    token = console.token()
    status, again = console.sign_in()
    assert (status, again["error"]["hint"]) == (401, "run `tendle console` again")
    assert console.api(token, "GET", "/v1/whoami")[1]["account"] == "local"

    assert console.api(token, "POST", "/console/sign-out")[1]["signed_out"] == 1
    status, refusal = console.api(token, "GET", "/v1/whoami")
    assert (status, refusal["error"]["hint"]) == (401, "run `tendle console`")


def test_wrong_codes_are_slowed_down_but_keep_no_right_one_out(keyless: Tendle) -> None:
    console = Console(keyless)
    wait_until(
        lambda: (
            429
            in [console.api(None, "POST", "/console/sign-in", {"code": "0"})[0] for _ in range(50)]
        ),
        "wrong codes are refused unseen",
    )
    assert console.sign_in()[0] == 200


def test_its_tokens_are_listed_revoked_and_stored_only_as_hashes(keyless: Tendle) -> None:
    console = Console(keyless)
    token = console.token()
    assert "(console)" in keyless.do("token", "list")
    for file in (keyless.scratch / "state/console").iterdir():
        assert file.stat().st_mode & 0o077 == 0
        assert token.encode() not in file.read_bytes()
    (listed,) = keyless.report("token", "list")["tokens"]
    keyless.do("token", "revoke", listed["id"])
    assert console.api(token, "GET", "/v1/whoami")[0] == 401


def test_the_browser_gets_the_link_in_a_private_file(keyless: Tendle, page: Page) -> None:
    opener, seen = keyless.scratch / "browser", keyless.scratch / "arguments"
    opener.write_text(f'#!/bin/sh\necho "$@" >{seen}.new && mv {seen}.new {seen}\n')
    opener.chmod(0o700)
    keyless.environment["BROWSER"] = str(opener)
    keyless.do("console", "--no-open")
    assert not (keyless.scratch / "state/console.html").exists()

    link = keyless.do("console").split()[-1]
    wait_until(seen.exists, "the browser starts")
    file = Path(seen.read_text().strip())
    assert link.partition("#code=")[2] not in seen.read_text()
    assert file.stat().st_mode & 0o077 == 0
    with page.expect_response("**/console/sign-in") as sign_in:
        page.goto(file.as_uri(), wait_until="commit")
    assert sign_in.value.status == 200


def test_a_port_that_is_taken_leaves_the_console_where_it_was(keyless: Tendle) -> None:
    console = Console(keyless)
    token = console.token()
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = str(other.getsockname()[1])
        refusal = keyless.attempt("console", "--port", port)
    assert refusal.returncode == 1 and "--port" in refusal.stderr
    assert console.api(token, "GET", "/v1/whoami")[0] == 200

    moved = Console(keyless, "--port", port)
    assert (moved.port, is_listening(console.port)) == (int(port), False)
    assert moved.api(token, "GET", "/v1/whoami")[0] == 401


def test_it_does_not_make_the_machine_a_teams_server(keyless: Tendle) -> None:
    def conclusions() -> object:
        checks = json.loads(keyless.attempt("--json", "doctor").stdout)["checks"]
        refusals = (keyless.attempt(*it).stderr for it in (["audit"], ["account", "invite", "ada"]))
        return [(it["name"], it["status"]) for it in checks], keyless.do("status"), *refusals

    before, console = conclusions(), Console(keyless)
    token = console.token()
    assert conclusions() == before
    for method, path in (
        ("GET", "/device"),
        ("GET", "/setup/x"),
        ("POST", "/oauth/device_authorization"),
        ("GET", "/.well-known/oauth-authorization-server"),
    ):
        assert console.api(token, method, path)[0] == 404, path
    assert not {"accounts.db", "serve.json"} & {it.name for it in keyless.scratch.glob("state/*")}

    archive, restored = keyless.scratch / "backup", keyless.scratch / "restored"
    keyless.do("backup", str(archive))
    keyless.prepare(f"TENDLE_HOME={restored} {keyless.binary} backup restore {archive}")
    assert restored.is_dir() and not list(restored.glob("console*"))


def test_its_token_reaches_only_what_a_console_needs(keyless: Tendle) -> None:
    console = Console(keyless)
    token = console.token()
    table = operations(console.api(None, "GET", "/openapi.json")[1])
    beyond = [it for it in table if it.access != "public" and not it.facts["x-console"]]
    assert {
        "POST /v1/sessions",
        "POST /v1/adapters",
        "POST /v1/accounts/{account}/stop",
        "GET /v1/audit",
        "POST /v1/credit/refunds",
        "POST /v1/keys/{key}/share",
        "DELETE /v1/tokens/{token}",
        "POST /v1/sessions/{session}/exec",
        "POST /v1/sessions/{session}/type",
        "GET /v1/sessions/{session}/config",
        "POST /v1/sessions/{session}/config",
        "POST /v1/notify",
        "POST /v1/backups",
        "POST /v1/tokens",
        "POST /v1/console",
        "POST /v1/invitations",
        "POST /v1/accounts/{account}/reset-password",
        "POST /v1/serve",
    } <= set(map(str, beyond))
    for it in beyond:
        status, answer = console.api(token, it.method, it.path.replace("{", "").replace("}", ""))
        assert status == 403 and "the web console cannot" in answer["error"]["message"], str(it)


def test_its_token_types_into_a_sandbox_but_not_into_the_host(sandbox: Tendle) -> None:
    console = Console(sandbox)
    token = console.token()
    for isolation, status in (("none", 403), ("sandbox", 200)):
        sandbox.do("run", "--name", isolation, "--isolation", isolation, "--detach", "--", "cat")
        sent = console.api(token, "POST", f"/v1/sessions/{isolation}/send", {"text": "a line"})
        assert sent[0] == status, sent
    for config, status in (({"env.A": "b"}, 403), ({"budget.tokens.cumulative": "9"}, 200)):
        fork = {"names": ["twin"], "config": config}
        assert console.api(token, "POST", "/v1/sessions/sandbox/forks", fork)[0] == status


def test_its_token_starts_a_sandbox_as_it_was_and_nothing_on_the_host(sandbox: Tendle) -> None:
    console = Console(sandbox)
    token, start = console.token(), {"environment": {"ADDED": "by a console"}}
    for isolation, status, state in (("none", 403, "stopped"), ("sandbox", 200, "running")):
        sandbox.do("run", "--name", isolation, "--isolation", isolation, "--detach", "--", "cat")
        sandbox.do("stop", isolation)
        answer = console.api(token, "POST", f"/v1/sessions/{isolation}/start", start)
        assert (answer[0], sandbox.state(isolation)) == (status, state), answer
    assert "ADDED" not in sandbox.inside("env", "sandbox")


def test_its_token_adds_a_key_but_replaces_none(keyless: Tendle) -> None:
    console = Console(keyless)
    token = console.token()
    for port, replace, status in ((1, False, 200), (2, True, 403)):
        address = f"http://127.0.0.1:{port}/v1"
        credential = {"provider": "openai", "secret": secret_of("openai"), "base_url": address}
        key = {"name": "mine", "credential": credential, "replace": replace}
        assert console.api(token, "POST", "/v1/keys", key)[0] == status
    assert [it["base_url"] for it in keyless.report("key", "list")["keys"]] == [
        "http://127.0.0.1:1/v1"
    ]


def test_a_silent_stream_outlasts_a_strangers_patience_and_ends_with_its_token(
    keyless: Tendle,
) -> None:
    console = Console(keyless)
    token = console.token()
    with closing(console.connect()) as stream:
        stream.request("GET", "/v1/events?follow=true", None, {"Authorization": f"Bearer {token}"})
        events = stream.getresponse()
        with socket.create_connection(("127.0.0.1", console.port), timeout=60) as stranger:
            assert stranger.recv(1) == b""
        keyless.do("budget", "set", "later", "--tokens", "5")
        assert json.loads(events.readline())["kind"] == "budget.changed"

        console.api(token, "POST", "/console/sign-out")
        with pytest.raises(http.client.IncompleteRead):
            events.read()
