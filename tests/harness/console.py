"""A link from `tendle console`, and the requests that its page would make."""

from typing import Any
from urllib.parse import urlsplit

from harness.team import Door
from harness.tendle import Tendle


class Console(Door):
    """`options` are those of `tendle console`."""

    def __init__(self, tendle: Tendle, *options: str) -> None:
        report = tendle.report("console", *options)
        self.url: str = report["url"]
        self.link: str = report["link"]
        self.code = self.link.removeprefix(f"{self.url}#code=")
        self.listen = urlsplit(self.url).netloc
        self.port = int(self.listen.rpartition(":")[2])

    def sign_in(self) -> tuple[int, Any]:
        return self.api(None, "POST", "/console/sign-in", {"code": self.code})

    def token(self) -> str:
        """Uses the link up."""
        status, answer = self.sign_in()
        assert status == 200, answer
        return str(answer["token"])
