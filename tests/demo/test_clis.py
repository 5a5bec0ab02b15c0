import pytest

from changeover.core.errors import UserError
from changeover.demo.clis import install, pinned
from tests.support.logins import LOGINS


@pytest.mark.parametrize("agent", LOGINS)
def test_agents_under_test_are_the_pinned_releases(rehearsal, agent):
    _, version = pinned(agent)
    assert version in rehearsal.run(agent, "--version").stdout


def test_missing_npm_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="npm is needed"):
        install(["claude"], tmp_path)
