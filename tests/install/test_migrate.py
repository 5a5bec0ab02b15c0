import json
import os

from changeover.project.workspace import Workspace

CONTEXT_BUS = (
    "# mine\nmodels: {primary: opus, secondary: codex}\nnotifications: {telegram: {bot_token: hunter2}}\n"
)


def test_context_bus_config_is_copied_privately_and_not_shown(machine):
    machine.write(machine.home / ".config/context-bus/config.yaml", CONTEXT_BUS)
    assert "hunter2" not in machine.changeover("init", "--yes")
    assert machine.config.read_bytes() == CONTEXT_BUS.encode()
    assert os.name == "nt" or machine.config.stat().st_mode & 0o777 == 0o600


def test_existing_config_is_never_replaced(machine):
    machine.write(machine.home / ".config/context-bus/config.yaml", CONTEXT_BUS)
    machine.write(machine.config, "")
    machine.changeover("init", "--yes")
    assert machine.config.read_bytes() == b""


def test_config_that_would_not_load_is_named_and_left(machine):
    source = machine.write(machine.home / ".config/context-bus/config.yaml", "thresholds: {switch_back: 500}")
    assert f"{source} is not imported" in machine.changeover("init", "--yes")
    assert not machine.config.exists()


def test_agent_baton_keys_are_mapped(machine):
    baton = {
        "agents": {"claude": {"enabled": False, "priority": 1}, "codex": {"enabled": True, "priority": 3}},
        "thresholds": {"rate_limit_percent": 95},
        "limits": {"mode": "warn_only", "handoff_percent": 88},
        "storage": {"state_root": "~/baton"},
        "watch": {"poll_interval_ms": 3000},
    }
    machine.write(machine.home / ".config/agent-baton/config.json", json.dumps(baton))

    machine.changeover("init", "--yes")

    workspace = Workspace()
    assert [(model.agent, model.enabled) for model in workspace.models] == [
        ("codex", True),
        ("claude", False),
    ]
    assert (workspace.rules.switch_percent, workspace.rules.ask_first) == (88, True)
    assert workspace.layout.state == str(machine.home / "baton")
