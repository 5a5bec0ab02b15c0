"""A guard is loaded only where there is a trace of its agent, so each must name all that it reads."""

import os

import pytest

from changeover.agents import codex
from changeover.agents.registry import all_agents
from changeover.project.guardrails import everyones_guardrails
from changeover.project.workspace import Workspace

# These only choose among an agent's files, and hold no rules themselves.
CHOOSING_VARIABLES = {"HOME", "USERPROFILE", "XDG_CONFIG_HOME", "OPENCODE_DISABLE_PROJECT_CONFIG"}
CHOOSING_FILES = (".env", ".git")


class WatchedEnvironment(dict):
    def __init__(self, *args):
        super().__init__(*args)
        self.asked = set()

    def get(self, name, default=None):
        self.asked.add(name)
        return super().get(name, default)


@pytest.mark.parametrize(
    "agent", [a for a in all_agents() if a.rule_places is not None], ids=lambda a: a.name
)
def test_a_guard_looks_nowhere_but_in_the_places_that_its_agent_names(agent, machine, monkeypatch):
    home, folder, read = agent.home(), str(machine.project), agent.rules.read
    named = [
        os.path.join(folder, os.path.expanduser(os.path.expandvars(place))) for place in agent.rule_places
    ]
    if codex.ADMIN_FOLDER in agent.rule_places:
        named.append(str(machine.admin))  # The fixture has moved it there.
    paths, environment = [], WatchedEnvironment(os.environ)

    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", environment)
        for module, name in ((os.path, "isfile"), (os, "stat"), (os, "listdir"), (os, "scandir")):
            real = getattr(module, name)
            patch.setattr(module, name, lambda p, real=real, **more: paths.append(str(p)) or real(p, **more))
        assert not read(home, [], folder)

    places = tuple(map(os.path.normpath, (home, *named)))
    others = {path for path in paths if path and not os.path.normpath(path).startswith(places)}
    assert {path for path in others if not path.endswith(CHOOSING_FILES)} <= {folder}
    assert {f"${name}" for name in environment.asked - CHOOSING_VARIABLES} <= {*agent.rule_places}


@pytest.mark.parametrize("name", [".cursorignore", ".geminiignore"])
def test_a_projects_file_binds_us_though_its_agent_never_ran_here(name, machine):
    (machine.project / name).write_text("salaries.csv\n", encoding="utf-8")

    assert everyones_guardrails(Workspace()).hides(str(machine.project / "salaries.csv"))


def test_codexs_rules_in_a_project_bind_us_though_it_never_ran_here(machine):
    (rules := machine.project / ".codex/rules").mkdir(parents=True)
    (rules / "own.rules").write_text('prefix_rule(pattern=["rm"], decision="forbidden")', encoding="utf-8")

    assert [rule.pattern for rule in everyones_guardrails(Workspace())] == ["rm *"]


def test_a_variable_binds_us_though_its_agent_never_ran_here(machine, monkeypatch):
    monkeypatch.setenv("OPENCODE_PERMISSION", '{"read": {"*salaries.csv": "deny"}}')

    assert everyones_guardrails(Workspace()).hides(str(machine.project / "salaries.csv"))
