"""A team's server on loopback, and people who have signed in to it."""

import http.client
import json
import os
import ssl
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from harness.tendle import Tendle
from harness.waiting import PATIENCE_SECONDS, wait_until

DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
Headers = Mapping[str, str]


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self) -> Any:
        """The text itself, if it is not JSON."""
        is_json = self.headers.get_content_type() == "application/json"
        return json.loads(self.text) if is_json and self.text else self.text


def password_of(name: str) -> str:
    return f"made-up password of {name}"


class Door:
    """A TCP listener of the daemon."""

    listen: str
    authority: Path | None = None

    def connect(self) -> http.client.HTTPConnection:
        if self.authority is None:
            return http.client.HTTPConnection(self.listen, timeout=PATIENCE_SECONDS)
        trust = ssl.create_default_context(cafile=self.authority)
        return http.client.HTTPSConnection(self.listen, timeout=PATIENCE_SECONDS, context=trust)

    def fetch(
        self, method: str, target: str, body: str | None = None, headers: Headers | None = None
    ) -> Answer:
        """`target` is a path, or a link of which the path is taken."""
        path = urlsplit(target)._replace(scheme="", netloc="").geturl()
        with closing(self.connect()) as connection:
            connection.request(method, path, body and body.encode(), headers or {})
            response = connection.getresponse()
            return Answer(
                response.status, response.headers, response.read().decode(errors="replace")
            )

    def submit(self, target: str, headers: Headers | None = None, /, **fields: str) -> Answer:
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.fetch("POST", target, urlencode(fields), {**kind, **(headers or {})})

    def api(self, token: str | None, method: str, path: str, body: Any = None) -> tuple[int, Any]:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        answer = self.fetch(method, path, None if body is None else json.dumps(body), headers)
        return answer.status, answer.json()


class Team(Door):
    """`options` are those of `tendle serve`, and `authority` is the certificate to trust.

    With no `port`, it is a server that has its setting and its administrator already.
    """

    def __init__(
        self, server: Tendle, *options: str, authority: Path | None = None, port: int | None = 0
    ) -> None:
        self.server = server
        self.authority = authority
        self.scratches = ExitStack()
        listen = () if port is None else ("--listen", f"127.0.0.1:{port}")
        serving = server.report("serve", *listen, *options)
        self.url: str = serving["url"]
        self.listen: str = serving["listen"]
        if port is None:
            self.admin = Person(self, "admin", self.sign_in("admin", password_of("admin")))
        else:
            self.admin = self.join("admin", serving["setup_link"])
        if os.geteuid() != 0:
            # These need control groups, and their own tests say that they were not checked.
            server.do(
                "account", "limits", "--set=memory=off", "--set=cpus=off", "--set=processes=off"
            )

    def choose_password(self, link: str, password: str, name: str = "") -> Answer:
        return self.submit(link, name=name, password=password, again=password)

    def begin(self) -> Any:
        answer = self.submit("/oauth/device_authorization", client_id="tendle")
        assert answer.status == 200, answer.text
        return answer.json()

    def approve(self, user_code: str, name: str, password: str) -> Answer:
        return self.submit("/device", user_code=user_code, name=name, password=password)

    def poll(self, device_code: str) -> Answer:
        return self.submit(
            "/oauth/token", client_id="tendle", grant_type=DEVICE_GRANT, device_code=device_code
        )

    def sign_in(self, name: str, password: str) -> str:
        """Goes through the device flow, and returns the token."""
        device = self.begin()
        approval = self.approve(device["user_code"], name, password)
        assert approval.status == 200, approval.text
        return str(self.poll(device["device_code"]).json()["access_token"])

    def join(self, name: str, link: str) -> "Person":
        answer = self.choose_password(link, password_of(name), name)
        assert answer.status == 200, answer.text
        return Person(self, name, self.sign_in(name, password_of(name)))

    def member(self, name: str, *options: str) -> "Person":
        return self.join(name, self.server.report("account", "invite", name, *options)["link"])

    def laptop(self) -> Tendle:
        """A tendle with a home of its own, which has signed in nowhere."""
        scratch = tempfile.TemporaryDirectory(prefix="tendle-", ignore_cleanup_errors=True)
        laptop = Tendle(Path(self.scratches.enter_context(scratch)).resolve(), "sandbox")
        laptop.binary = self.server.binary
        if self.authority:
            laptop.environment["SSL_CERT_FILE"] = str(self.authority)
        self.scratches.callback(laptop.attempt, "daemon", "stop")
        return laptop

    def close(self) -> None:
        with self.scratches:
            for account in self.server.report("account", "list")["accounts"]:
                self.server.do("account", "stop", account["name"], "--all")


class Person:
    def __init__(self, team: Team, name: str, token: str) -> None:
        self.team = team
        self.name = name
        self.password = password_of(name)
        self.token = token
        self.tendle = team.laptop()
        self.tendle.environment |= {"TENDLE_SERVER": team.url, "TENDLE_TOKEN": token}

    def api(self, method: str, path: str, body: Any = None) -> tuple[int, Any]:
        return self.team.api(self.token, method, path, body)

    def expired_token(self) -> str:
        status, created = self.api("POST", "/v1/tokens", {"name": "expired", "seconds": 1})
        assert status == 200, created
        token: str = created["token"]
        wait_until(lambda: self.team.api(token, "GET", "/v1/whoami")[0] == 401, "it expires")
        return token
