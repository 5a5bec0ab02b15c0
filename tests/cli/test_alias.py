"""The commands named after an agent, in front of scripted CLIs."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from changeover.state.layout import config_file
from changeover.system.files import write_atomically
from tests.support.desk import COMMAND
from tests.support.programs import changeover
from tests.support.waiting import TIMEOUT_SECONDS

pytestmark = pytest.mark.slow

ECHO = "import json, sys; print(json.dumps(sys.argv[1:])); sys.exit(7)"
PARROT = "import json, sys; print(json.dumps({'type': 'result', 'result': sys.stdin.read()}))"


def test_a_subcommand_or_a_session_runs_even_with_a_broken_config(desk):
    desk.install("claude", ECHO)
    write_atomically(config_file(), "models: [")
    words = ["mcp", "add", "x", "--wait", "--", "npx", "-y"]

    result = changeover("claude", *words, status=7)
    assert (json.loads(result.stdout), result.stderr) == (words, "")

    result = changeover("claude", "-p", "Go.", status=7)
    assert json.loads(result.stdout) == ["-p", "Go."]
    assert "the config cannot be used" in result.stderr


def test_the_agent_runs_alone_where_we_cannot_keep_state(desk, tmp_path):
    desk.install("claude", ECHO)
    (tmp_path / "in the way").touch()

    result = desk.call("claude", "-p", "Go.", CHANGEOVER_STATE_HOME=str(tmp_path / "in the way" / "state"))

    assert (result.returncode, json.loads(result.stdout)) == (7, ["-p", "Go."])
    assert "nothing can be written" in result.stderr


def test_a_form_that_cannot_move_runs_as_typed_unless_that_would_drop_our_permissions(desk):
    desk.install("claude", ECHO)

    result = changeover("claude", "--bg", "Go.", "--chain", "claude", status=7)
    assert json.loads(result.stdout) == ["--bg", "Go."]
    assert "`--bg` cannot be carried" in result.stderr

    assert not changeover("claude", "--bg", "Go.", "--permissions", "read-only", status=2).stdout


def test_help_is_the_agents_and_then_ours(desk):
    desk.install("codex", ECHO)

    theirs, _, ours = changeover("codex", "exec", "-h").stdout.partition("\n")

    assert json.loads(theirs) == ["exec", "-h"]
    assert "--chain" in ours


def test_our_help_groups_the_commands_and_ends_with_those_for_agents():
    text = changeover("--help").stdout

    assert text.index("claude, codex") < text.index("  run ") < text.index("Called by agents:")
    assert text.index("Called by agents:") < text.index("  statusline ")


def test_with_no_config_print_mode_says_nothing_of_ours(desk):
    desk.install("claude", PARROT)
    desk.install("codex")

    result = changeover("claude", "-p", "Review.", stdin="DIFF")

    assert (result.stdout, result.stderr) == ("Review.\nDIFF\n", "")


@pytest.mark.parametrize("command", [["claude", "-p"], ["run", "--chain", "claude"]])
def test_a_pipe_that_stays_open_and_silent_is_given_up(desk, command):
    desk.install("claude", PARROT)

    with subprocess.Popen([*COMMAND, *command, "Go."], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.wait(TIMEOUT_SECONDS) == 0
        assert run.stdout.read() == b"Go.\n"


@pytest.mark.posix
def test_a_wrapper_with_the_agents_name_does_not_loop(desk, monkeypatch):
    desk.install("claude", PARROT)
    wrapper = Path.home() / "wrappers/claude"
    write_atomically(str(wrapper), f'#!/bin/sh\nexec {shlex.join(COMMAND)} claude "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")

    assert subprocess.check_output([wrapper, "-p", "Go."], input=b"") == b"Go.\n"

    wrapper.write_text(
        f'#!/bin/sh\nus="{COMMAND[0]} -m changeover"\nexec $us claude "$@"\n', encoding="utf-8"
    )
    assert "keeps calling us back" in changeover("claude", "mcp", status=1).stderr


def test_there_must_be_a_task_to_continue(desk):
    desk.install("claude", PARROT)

    assert "no task to continue" in changeover("run", "-c", "Go.", status=1).stderr
