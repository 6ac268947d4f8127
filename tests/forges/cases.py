"""What the tests of the forge client share."""

import pytest

BRANCH = "tendle/naïve#1+x"
TOKEN, UNAVAILABLE, REFUSED = "forge_token_refused", "forge_unavailable", "forge_refused"
on_github = pytest.mark.parametrize("hub", ["github"], indirect=True)
on_gitea = pytest.mark.parametrize("hub", ["gitea"], indirect=True)
