"""What real Chromium can get from another site's page, or by a foreign name for loopback."""

from collections.abc import Iterator
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import Browser, Page

from harness.browser import FOREIGN_NAME
from harness.console import Console
from harness.serving import running
from harness.team import Team
from harness.waiting import wait_until

ASK = """async ([url, options]) => {
    const answer = await fetch(url, options).catch(() => null);
    return answer && answer.status;
}"""


class Blank(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><body>")

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@pytest.fixture(scope="module")
def other_port() -> Iterator[int]:
    with running(ThreadingHTTPServer(("127.0.0.1", 0), Blank)) as server:
        yield server.server_port


@pytest.fixture
def visitor(browser: Browser) -> Iterator[Page]:
    """Unlike `page`, it may run into a policy."""
    with closing(browser.new_context()) as context:
        yield context.new_page()


@pytest.fixture(params=["local", "team"])
def console(request: pytest.FixtureRequest) -> Console:
    if request.param == "local":
        return Console(request.getfixturevalue("keyless"))
    team: Team = request.getfixturevalue("team")
    return Console(team.admin.tendle)


def status_of(visitor: Page, script: str, url: str, options: object = None) -> int:
    """What the server answered, which the browser may hide from the page."""
    session = visitor.context.new_cdp_session(visitor)
    urls, statuses = dict[str, str](), dict[str, int]()
    session.on(
        "Network.requestWillBeSent", lambda it: urls.update({it["requestId"]: it["request"]["url"]})
    )
    session.on(
        "Network.responseReceivedExtraInfo",
        lambda it: statuses.update({it["requestId"]: it["statusCode"]}),
    )
    session.send("Network.enable")
    visitor.evaluate(script, [url, options])

    def answers() -> list[int]:
        # Events arrive only during a call.
        visitor.evaluate("0")
        return [status for request, status in statuses.items() if urls.get(request) == url]

    wait_until(lambda: bool(answers()), "the server answers")
    return answers()[0]


@pytest.mark.parametrize("host", ["127.0.0.1", FOREIGN_NAME])
def test_another_site_or_port_can_only_link_to_the_console(
    console: Console, visitor: Page, other_port: int, host: str
) -> None:
    visitor.goto(f"http://{host}:{other_port}/")
    root = f"http://{console.listen}"
    code = {"method": "POST", "mode": "no-cors", "body": f'{{"code": "{console.code}"}}'}
    assert status_of(visitor, ASK, f"{root}/console/sign-in", code) == 403
    # The refusal has not used the link up.
    bearer = {"headers": {"Authorization": f"Bearer {console.token()}"}}
    assert status_of(visitor, ASK, f"{root}/v1/sessions", bearer) == 403
    for path in ("/health", "/console/"):
        assert status_of(visitor, ASK, root + path, {"mode": "no-cors"}) == 403
    frame = (
        "([src]) => document.body.append(Object.assign(document.createElement('iframe'), {src}))"
    )
    assert status_of(visitor, frame, console.url) == 403

    for path, status in (("/health", 403), ("/console/", 200)):
        visitor.goto(f"http://{host}:{other_port}/")
        with visitor.expect_navigation() as arrival:
            visitor.evaluate("url => { location = url }", root + path)
        assert arrival.value and arrival.value.status == status


def test_a_foreign_name_for_loopback_gets_nothing_even_with_a_token(
    console: Console, browser: Browser
) -> None:
    bearer = {"headers": {"Authorization": f"Bearer {console.token()}"}}
    # As after a rebinding, a script at that origin is bound by no policy of ours.
    with closing(browser.new_context(bypass_csp=True)) as context:
        visitor = context.new_page()
        for name, status in ((FOREIGN_NAME, 421), ("localhost", 200)):
            visitor.goto(f"http://{name}:{console.port}/health")
            for path in ("/console/", "/health", "/openapi.json", "/v1/sessions"):
                assert visitor.evaluate(ASK, [path, bearer]) == status, (name, path)


def test_only_a_teams_server_answers_a_program_by_any_name(team: Team) -> None:
    for console, status in ((Console(team.admin.tendle), 200), (Console(team.server), 421)):
        probe = {"Host": "10.0.0.7:7435", "User-Agent": "kube-probe/1.30"}
        assert console.fetch("GET", "/health", None, probe).status == status


def test_the_policy_keeps_a_string_from_becoming_markup_or_code(
    console: Console, visitor: Page
) -> None:
    visitor.goto(console.url)
    for attempt in (
        "document.body.innerHTML = '<b>'",
        "document.createElement('script').text = '1'",
        "trustedTypes.createPolicy('default', {})",
    ):
        assert (
            visitor.evaluate(f"() => {{ try {{ {attempt} }} catch (e) {{ return e.name }} }}")
            == "TypeError"
        )
