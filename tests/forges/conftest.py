from pathlib import Path

import pytest

from forges.cases import BRANCH
from forges.client import Checkout, Client
from forges.hub import Hub


@pytest.fixture
def forge(hub: Hub, tmp_path: Path) -> Client:
    return Client(hub, tmp_path / "cache")


@pytest.fixture
def checkout(hub: Hub, tmp_path: Path) -> Checkout:
    return Checkout(hub, tmp_path / "checkout")


@pytest.fixture
def head(checkout: Checkout) -> str:
    return checkout.push(BRANCH, "first\nsecond\n")


@pytest.fixture
def pull(forge: Client, head: str) -> int:
    return int(forge("ensure_pull", BRANCH, "main", "Add a line", "Why.")["number"])
