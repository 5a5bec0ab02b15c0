import os
from pathlib import Path

import pytest

PATH = os.environ["PATH"]


def completions(desk, line):
    """Ask as the script for a shell does."""
    answer = desk.bin / "completions"
    call = {"_ARGCOMPLETE": "1", "_ARGCOMPLETE_STDOUT_FILENAME": str(answer), "_ARGCOMPLETE_IFS": "\n"}
    desk.text(COMP_LINE=line, COMP_POINT=str(len(line)), **call)
    return answer.read_text(encoding="utf-8").split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("changeover hist", ["history"]),
        ("changeover status --w", ["--watch"]),
        ("changeover claude --permissions r", ["read-only"]),
        ("changeover switch wo", ["work"]),
        ("changeover usage --from cod", ["codex"]),
        ("changeover run --chain claude,wo", ["claude,work"]),
    ],
)
def test_commands_flags_and_enabled_models_complete(desk, line, expected):
    worn = {"name": "worn", "cli": "codex", "enabled": False}
    desk.configure(models={"primary": {"name": "work", "cli": "claude"}, "secondary": worn})
    assert completions(desk, line) == expected


@pytest.mark.posix
@pytest.mark.parametrize("line", ["changeover gauge --transcript no", "changeover claude --add-dir no"])
def test_file_names_complete_also_among_an_agents_own_arguments(desk, line, monkeypatch):
    monkeypatch.setenv("PATH", PATH)  # argcomplete has bash list the files.
    Path("notes.jsonl").touch()
    assert completions(desk, line) == ["notes.jsonl"]


def test_broken_config_still_completes_the_agents(desk, isolated_home):
    desk.configure(models={"primary": "opus"})
    (isolated_home / ".config/changeover/config.yaml").write_text("models: [", encoding="utf-8")
    assert completions(desk, "changeover switch cl") == ["claude"]


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_script(desk, shell):
    assert shell in desk.text("completion", shell)


def test_tab_completes_a_model_in_a_real_bash(rehearsal, terminal):
    rehearsal.write_config({"models": {"primary": {"name": "workhorse", "cli": "claude"}}})
    terminal.run("eval", 'eval "$(changeover completion bash)"')
    assert terminal.exit_status() == 0
    terminal.type("changeover swi\t--force wo\t")
    terminal.wait_for("changeover switch --force workhorse")
