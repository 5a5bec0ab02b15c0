import pytest

from changeover.core.errors import UserError
from changeover.demo.account import known_agents
from changeover.demo.clis import install, pinned


@pytest.mark.parametrize("agent", known_agents())
def test_agents_under_test_are_the_pinned_releases(rehearsal, agent):
    _, version = pinned(agent)
    assert version in rehearsal.run(agent, "--version").stdout


def test_missing_npm_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="npm is needed"):
        install(["claude"], tmp_path)
