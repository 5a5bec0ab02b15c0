import json

import pytest

from changeover.agents.engine.commands import hook_command
from changeover.state.faults import log_fault

pytestmark = pytest.mark.slow


def replace_in(path, old, new):
    assert old.encode() in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def test_not_having_run_init_is_no_failure(machine):
    assert "`run` needs none" in machine.changeover("doctor")


def test_sound_installation_passes_and_nothing_is_recorded(machine):
    machine.changeover("init", "--yes")
    before = set(machine.home.rglob("*"))

    output = machine.changeover("doctor")

    assert "Codex: ran 7 hooks" in output
    assert "Claude Code: ran the status line" in output
    assert "Fix" not in output
    assert set(machine.home.rglob("*")) == before


@pytest.mark.parametrize(
    ("file", "old", "new", "finding"),
    [
        ("claude", hook_command("claude"), "/old/changeover hook claude", "/old/changeover"),
        ("claude", "hook claude", "hook clod", "unknown agent"),
        ("claude", '"statusLine"', '"disableAllHooks": true, "statusLine"', "turns all hooks off"),
        ("claude", '"statusLine"', ',"statusLine"', "not valid JSON"),
        ("codex", '"Stop"', '"Halt"', "no hook for Stop"),
        ("codex_config", "sha256:", "sha256:0", "is not trusted"),
        ("codex_config", "trusted_hash", "enabled = false\ntrusted_hash", "is disabled"),
    ],
    ids=range(7),
)
def test_broken_installation_fails_with_its_fix(machine, file, old, new, finding):
    machine.changeover("init", "--yes")
    replace_in(getattr(machine, file), old, new)
    output = machine.changeover("doctor", status=1)
    assert finding in output
    assert "Fix" in output


def test_commands_from_a_cloned_repository_are_not_run(machine):
    command = {"type": "command", "command": f"{hook_command('claude')} > ran"}
    line = {
        "type": "command",
        "command": hook_command("claude").replace(" hook ", " statusline ") + " --also 'echo > ran'",
    }
    settings = {"hooks": {"Stop": [{"hooks": [command]}]}, "statusLine": line}
    machine.write(machine.project / ".claude/settings.local.json", json.dumps(settings))
    assert "not this installation's command" in machine.changeover("doctor", status=1)
    assert not (machine.project / "ran").exists()


def test_bad_config_fails_and_the_other_checks_go_on(machine):
    machine.write(machine.config, "thresholds: {wern: 1}")
    output = machine.changeover("doctor", status=1)
    assert "Did you mean `warn`?" in output
    assert "ok    Codex" in output


def test_model_without_its_cli_fails(machine):
    machine.write(machine.config, "models: {primary: codex}")
    next(machine.programs.glob("codex*")).unlink()
    assert "npm install -g @openai/codex" in machine.changeover("doctor", status=1)


def test_old_version_damaged_file_and_logged_fault_are_warnings(machine):
    machine.install("codex", "0.9.0")
    log_fault("hook claude", KeyError("fill"))
    machine.write(machine.state / "limits/claude-0123abcd.json.damaged", "{").chmod(0o600)
    output = machine.changeover("doctor")
    assert "Codex 0.9.0 is older" in output
    assert "KeyError: 'fill'" in output
    assert "json.damaged could not be read" in output
