"""The commands' cost, guarded without a clock: the modules they load, and the transcripts they open."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from benchmarks.sessions import path_in, session_id, write_session
from changeover.agents.registry import AGENT_NAMES

SLOW_MODULES = {
    *("asyncio", "dataclasses", "difflib", "hashlib", "http", "importlib.metadata", "ipaddress", "json"),
    *("argcomplete", "copy", "glob", "inspect", "shutil"),
    *("logging", "mcp", "pathlib", "psutil", "rich", "ruamel", "sqlite3", "tomlkit", "urllib", "zoneinfo"),
    *("changeover.install", "changeover.notify", "changeover.supervisor", "changeover.views"),
    *(f"changeover.agents.{name}.transcript" for name in AGENT_NAMES if name != "claude"),
    *(f"changeover.agents.{name}.guardrails" for name in AGENT_NAMES),
    "changeover.agents.engine.wordings",
}
# A handoff launches nothing, and judges no limit.
UNUSED_BY_A_HANDOFF = {
    *("agents.codex.rules", "agents.engine.launching", "agents.engine.observations"),
    *("agents.engine.own_transcripts", "core.decisions", "core.gauge", "core.limits"),
    *("state.ledger", "state.run"),
}
MEASURE = """
import atexit, sys
import argparse, msgspec
before, opened = set(sys.modules), set()
sys.addaudithook(lambda event, arguments: event == "open" and opened.add(str(arguments[0])))
atexit.register(lambda: print(*set(sys.modules) - before, *opened, sep="\\n", file=sys.stderr))
from changeover.__main__ import main
main()
"""


def loaded_or_opened(*arguments):
    argv = [sys.executable, "-X", "utf8", "-c", MEASURE, *arguments]
    return set(subprocess.run(argv, capture_output=True, encoding="utf-8", check=True).stderr.splitlines())


def save(agent, seed, folder=None):
    """A higher seed is a later session."""
    folder = str(folder or Path.cwd())
    path = path_in(Path.home() / f".{agent}", agent, folder, seed)
    with write_session(agent, path, folder, seed) as session:
        session.prompt("Add VAT.")
        session.reply("Done.")
    os.utime(path, (time.time(), time.time() - 1000 + seed))
    return str(path)


@pytest.fixture
def sessions():
    return [save(agent, seed) for seed, agent in enumerate(["codex", "claude"] * 3)]


def test_a_printed_handoff_loads_nothing_slow_nor_the_reader_of_an_agent_that_never_ran():
    save("claude", 0)

    loaded = loaded_or_opened("handoff", "--print")

    assert "changeover.agents.claude.transcript" in loaded
    assert not loaded & SLOW_MODULES
    assert not {name.removeprefix("changeover.") for name in loaded} & UNUSED_BY_A_HANDOFF


@pytest.mark.parametrize("command", ["status", "usage", "gauge"])
def test_a_view_loads_neither_the_redactor_nor_the_reader_of_an_agent_that_never_ran(command):
    save("claude", 0)
    readers = {f"changeover.agents.{name}.transcript" for name in AGENT_NAMES if name != "claude"}

    loaded = loaded_or_opened(command)

    assert "changeover.agents.claude.transcript" in loaded
    assert not loaded & {*readers, "changeover.agents.engine.resets", "changeover.redaction.secrets"}


def test_the_help_loads_no_command():
    loaded = loaded_or_opened("--help")

    ours = {name.removeprefix("changeover.cli.") for name in loaded if name.startswith("changeover.cli.")}
    assert ours == {"main", "table", "command"}


def test_a_handoff_opens_no_transcript_that_is_older_than_the_one_it_takes(sessions):
    assert loaded_or_opened("handoff", "--print") & {*sessions} == {sessions[-1]}


def test_a_caller_from_another_project_does_not_have_every_transcript_opened(sessions, tmp_path, monkeypatch):
    save("claude", 99, tmp_path)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", session_id(99))

    assert loaded_or_opened("handoff", "--print") & {*sessions} == {sessions[-1]}


def test_recall_opens_only_the_transcripts_that_have_changed(sessions):
    assert loaded_or_opened("recall", "VAT") >= {*sessions}
    os.utime(sessions[0])

    assert loaded_or_opened("recall", "VAT") & {*sessions} == {sessions[0]}
