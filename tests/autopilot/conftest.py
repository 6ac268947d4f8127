from collections.abc import Iterator

import pytest

from autopilot.model import Model
from autopilot.project import Project
from forges.hub import Hub
from harness.tendle import Tendle


@pytest.fixture
def model() -> Iterator[Model]:
    with Model() as model:
        yield model


@pytest.fixture
def local(model: Model, sandbox: Tendle) -> Project:
    """A project without a forge."""
    return Project(sandbox, model)


@pytest.fixture
def hosted(hub: Hub, model: Model, sandbox: Tendle) -> Project:
    return Project(sandbox, model, hub)
