"""A pytest plugin: `gitea`, `github`, and `hub` for each of them in turn."""

from collections.abc import Iterator

import pytest

from forges.gitea import Gitea
from forges.gitea_server import GiteaServer
from forges.github import GitHub
from forges.hub import Hub


@pytest.fixture(scope="session")
def gitea_server() -> Iterator[GiteaServer]:
    with GiteaServer() as server:
        yield server


@pytest.fixture
def gitea(gitea_server: GiteaServer) -> Iterator[Gitea]:
    with Gitea(gitea_server) as gitea:
        yield gitea


@pytest.fixture
def github() -> Iterator[GitHub]:
    with GitHub() as github:
        yield github
    if github.violations:
        pytest.fail("\n".join(["GitHub's description was violated:", *github.violations]))


@pytest.fixture(params=["gitea", "github"])
def hub(request: pytest.FixtureRequest) -> Hub:
    hub: Gitea | GitHub = request.getfixturevalue(request.param)
    return hub
