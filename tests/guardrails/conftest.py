import json
import os
from pathlib import Path

import pytest

from changeover.agents.claude import layers as claude_layers
from changeover.agents.codex import layers as codex_layers
from changeover.agents.codex import rules as codex_rules
from changeover.agents.registry import agent_named
from changeover.guardrails.commands import actions_of


class Machine:
    """The user's home, a project in it, and the folders of the machine's administrator."""

    def __init__(self, home):
        self.home, self.project, self.admin = home, home / "shop", home / "etc"
        self.project.mkdir()

    def write(self, name, content=""):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return path

    def rules(self, agent, *args):
        return agent_named(agent).rules.read(agent_named(agent).home(), args, str(self.project))

    def denying(self, *entries, file="shop/.claude/settings.json"):
        self.write(file, {"permissions": {"deny": entries}})
        return self.rules("claude")

    def stops(self, guardrails, line):
        return guardrails.broken_by(actions_of(line, str(self.project))) is not None


@pytest.fixture
def machine(isolated_home, monkeypatch):
    machine = Machine(Path(os.path.realpath(isolated_home)))
    monkeypatch.chdir(machine.project)
    monkeypatch.setattr(claude_layers, "MANAGED_FOLDER", str(machine.admin))
    for module in (codex_layers, codex_rules):
        monkeypatch.setattr(module, "ADMIN_FOLDER", str(machine.admin))
    return machine
