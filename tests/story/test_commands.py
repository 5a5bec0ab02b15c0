import os
import shutil

import pytest

from changeover.cli.table import COMMAND_NAMES, command_named


def test_the_demo_switches_and_returns_on_the_real_agents(rehearsal):
    result = rehearsal.changeover("demo")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("✓") == 9
    assert max(map(len, result.stdout.splitlines())) <= 80
    assert not any(model.requests() for model in rehearsal.models.values())


def test_with_no_agents_it_shows_a_real_handoff_and_says_so(rehearsal, tmp_path):
    for program in ("git", "changeover"):
        os.symlink(shutil.which(program, path=rehearsal.env["PATH"]), tmp_path / program)

    result = rehearsal.changeover("demo", env={"PATH": str(tmp_path)})

    assert result.returncode == 0, result.stderr
    assert "from a recording" in result.stdout
    assert "Never change the public API." in result.stdout


@pytest.mark.parametrize("name", COMMAND_NAMES)
def test_every_command_gives_an_example(name):
    assert name in command_named(name).example


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["run", "--chain", "claude,codx", "Go."], 2, "no model called `codx`"),
        (["run", "--chain", "claude"], 2, "needs a prompt"),
        (["run", "--permissions", "most", "Go."], 2, "invalid choice: 'most'"),
        (["switch", "codex", "--back"], 2, "not both"),
        (["pickup"], 1, "session"),
        (["switch", "codex"], 1, "session"),
        (["rnu"], 2, "no command `rnu`. Did you mean `run`?"),
    ],
)
def test_bad_input_gets_one_line(rehearsal, arguments, status, cause):
    result = rehearsal.changeover(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (status, "", 1)
    assert cause in result.stderr


def test_a_missing_agent_is_named_with_its_install_command(rehearsal):
    folder = os.path.dirname(shutil.which("changeover", path=rehearsal.env["PATH"]))
    result = rehearsal.changeover("run", "--chain", "codex", "Go.", env={"PATH": folder})
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "npm install -g @openai/codex" in result.stderr
