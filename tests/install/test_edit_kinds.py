"""The kinds of edit that Claude Code and Codex do not use."""

import json
import sys
import tomllib
from types import SimpleNamespace

import pytest

from changeover.agents.engine.commands import hook_command, wrapped_status_line
from changeover.agents.engine.installation import Hooks, Job, OwnFile, SettingsFile, StatusLine, Value
from changeover.core.errors import UserError
from changeover.install import scopes
from changeover.install.plan import apply, plan_init, plan_uninstall
from changeover.install.scopes import Scope


@pytest.fixture
def agent(monkeypatch, tmp_path):
    place = Scope("claude", str(tmp_path))

    def install(*edits):
        monkeypatch.setattr(place.agent.installation, "edits", lambda home, project: list(edits))
        apply(plan_init([place], str(tmp_path), for_project=False))

    return SimpleNamespace(install=install, uninstall=lambda: apply(plan_uninstall([place])))


def test_flat_hooks_with_a_version_and_comments(agent, tmp_path):
    path = tmp_path / "hooks.json"
    path.write_bytes(b'{"hooks": {"stop": [{"command": "mine"}]}} // a')
    ours = {"command": hook_command("claude"), "timeout": 10}

    agent.install(
        Hooks(SettingsFile(str(path), allows_comments=True), {"stop": [ours]}, required={"version": 1})
    )

    assert json.loads(path.read_bytes()[:-4]) == {
        "hooks": {"stop": [{"command": "mine"}, ours]},
        "version": 1,
    }
    path.write_bytes(path.read_bytes() + b"b")
    agent.uninstall()
    assert path.read_bytes() == b'{"hooks": {"stop": [{"command": "mine"}]}, "version": 1} // ab'


def test_status_line_and_value_in_toml(agent, tmp_path):
    path, text = tmp_path / "config.toml", b'[ui.line]\ntype = "command"\ncommand = "mine" # why\n'
    path.write_bytes(text)
    file = SettingsFile(str(path))

    agent.install(StatusLine(file, ("ui", "line")), Value(file, ("servers", "changeover"), {"args": ["mcp"]}))

    tree = tomllib.loads(path.read_text("utf-8"))
    assert wrapped_status_line(tree["ui"]["line"]["command"]) == "mine"
    assert tree["servers"] == {"changeover": {"args": ["mcp"]}}
    path.write_bytes(b"a = 1\n" + path.read_bytes())
    agent.uninstall()
    assert path.read_bytes() == b"a = 1\n" + text


def test_own_file_comes_and_goes_but_never_replaces_the_users(agent, tmp_path):
    path = tmp_path / "skills/handoff/SKILL.md"
    skill = OwnFile(str(path), "Run changeover.\n")
    agent.install(skill)
    assert path.read_bytes() == b"Run changeover.\n"
    agent.uninstall()
    assert list(tmp_path.iterdir()) == []

    path.parent.mkdir(parents=True)
    path.write_bytes(b"Mine.")
    with pytest.raises(UserError, match="is not Changeover's"):
        agent.install(skill)


def test_job_is_made_once_and_replaces_a_stale_one(agent, tmp_path, monkeypatch):
    monkeypatch.setattr(scopes, "executable_of", lambda agent: sys.executable)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stale").touch()
    job = Job(
        "the check",
        list_args=["-c", "import os; print(*os.listdir())"],
        find=lambda output: {name: name == "current" for name in output.split()},
        add_args=["-c", "open('current', 'x')"],
        remove_args=lambda name: ["-c", f"import os; os.remove({name!r})"],
    )
    agent.install(job)
    agent.install(job)
    assert [path.name for path in tmp_path.iterdir()] == ["current"]
    agent.uninstall()
    assert list(tmp_path.iterdir()) == []
