"""Real tools reach a host once it is allowed, and the host reaches a published port."""

import os
import shutil
import socket
import sysconfig
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from harness import site as sites
from harness.site import GREETING, Site
from harness.tendle import SESSION, Result, Tendle
from harness.waiting import PATIENCE_SECONDS, wait_until

# Each prints the site's page, and is told nothing about a proxy.
FETCHES = {
    "curl": "curl --silent --show-error --fail --cacert trusted.pem $URL/page",
    "git": "GIT_SSL_CAINFO=trusted.pem git clone --quiet $URL/hello.git && cat hello/page",
    "urllib": "SSL_CERT_FILE=trusted.pem python3 -c 'import os, urllib.request as web;"
    """print(web.urlopen(os.environ["URL"] + "/page").read().decode(), end="")'""",
    "pip": "python3 -m pip install --quiet --disable-pip-version-check --retries 0 --target got"
    " --cert trusted.pem --index-url $URL hello && cat got/page",
    "npm": "npm install --loglevel error --no-audit --no-update-notifier --fetch-retries 0"
    " --cafile trusted.pem --registry $URL $URL/hello.tgz >&2 && cat node_modules/hello/page",
}


@pytest.fixture(scope="module")
def content(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("site")
    sites.build(folder)
    return folder


@pytest.fixture(params=["http", "https"])
def site(request: pytest.FixtureRequest, content: Path, sandbox: Tendle) -> Iterator[Site]:
    shutil.copy(content / "certificate.pem", sandbox.workspace / "trusted.pem")
    with sites.serve(content, request.param) as site:
        yield site


def fetch(tendle: Tendle, tool: str, site: Site) -> Result:
    script = f"export URL={site.url}; {FETCHES[tool]}"
    return tendle.attempt("exec", SESSION, "--", "sh", "-c", script)


@pytest.mark.parametrize("tool", FETCHES)
def test_a_tool_is_refused_until_the_command_that_the_refusal_names_is_run(
    sandbox: Tendle, site: Site, tool: str
) -> None:
    # The system may have no pip and no npm, but scripts/tools has used these.
    folders = [sysconfig.get_path("scripts"), sandbox.environment["PATH"], os.environ["PATH"]]
    sandbox.environment["PATH"] = ":".join(folders)
    sandbox.run("--detach", "--", "cat")

    refused = fetch(sandbox, tool, site)
    assert refused.returncode != 0 and site.requests == []
    advice = f"allow {SESSION} {site.address}"
    wait_until(lambda: f"tendle {advice}" in sandbox.do("logs", SESSION), "the refusal is logged")

    sandbox.do(*advice.split())
    allowed = fetch(sandbox, tool, site)
    assert allowed.stdout == f"{GREETING}\n", allowed.stderr


def test_run_shows_the_command_even_if_the_tool_hides_it(sandbox: Tendle, site: Site) -> None:
    result = sandbox.run("--", "curl", "--silent", "--fail", site.url, exits=None)

    assert result.returncode != 0
    assert f"tendle allow {SESSION} {site.address}" in result.stderr


def test_what_is_allowed_and_what_is_not_stay_so_after_a_wake(
    sandbox: Tendle, site: Site, content: Path
) -> None:
    sandbox.run("--detach", "--allow-host", site.address, "--", "cat")
    sandbox.park()
    sandbox.kill_daemon()
    sandbox.wake()

    assert fetch(sandbox, "curl", site).stdout == f"{GREETING}\n"
    with sites.serve(content, "http") as other:
        assert fetch(sandbox, "curl", other).returncode != 0
        direct = sandbox.attempt("exec", SESSION, "--", "curl", "--noproxy", "*", other.url)
        assert direct.returncode != 0 and other.requests == []


def test_a_published_port_answers_whenever_its_session_is_awake(anyones: Tendle) -> None:
    tendle = anyones
    (tendle.workspace / "page").write_text(GREETING)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def page() -> bytes:
        connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
        with closing(connection):
            connection.request("GET", "/page")
            return connection.getresponse().read()

    tendle.run("--detach", "--publish", f"{port}:8000", "--", "python3", "-m", "http.server")
    wait_until(lambda: "Serving" in tendle.do("logs", SESSION), "the server listens")
    assert page() == GREETING.encode()

    tendle.park()
    with pytest.raises(ConnectionRefusedError):
        page()
    tendle.wake()
    assert page() == GREETING.encode()

    tendle.kill_daemon()
    assert tendle.state() == "running"
    assert page() == GREETING.encode()

    tendle.do("fork", SESSION, "--name", "twin")
    tendle.inside("echo forked >page", "twin")
    assert page() == GREETING.encode()
