"""The everyday hook's cost, guarded without a clock: the modules it loads, and the bytes it reads."""

import json
import os
import subprocess
import sys
import time

import pytest

from benchmarks.sessions import turns, write_session

ALLOWED_MODULES = {"__future__", "_datetime", "_json", "_signal", "fcntl", "gc", "msvcrt"}
ENTRY_MODULES = {"changeover", "changeover.__main__"}
MEASURE = """
import os, sys
before = set(sys.modules)
os._exit = lambda status: None
from changeover.__main__ import main
main()
print(*set(sys.modules) - before, file=sys.stderr)
if sys.platform == "linux":
    print(open("/proc/self/io").read().split()[1], file=sys.stderr)
"""
EVENTS = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
CALLS = [
    ("statusline", "claude", None),
    *(("hook", agent, event) for agent in ("claude", "codex") for event in EVENTS),
]
pytestmark = pytest.mark.slow


def measure(command, agent, event, transcript, *options, **fields):
    """Measure a call with new figures, after one call of the same session has left a plan."""
    for used in (10, 20):
        payload = {
            "session_id": "one",
            "transcript_path": str(transcript),
            "cwd": os.getcwd(),
            "hook_event_name": event,
            "prompt": "Go on.",
            "permission_mode": "default",
            "context_window": {
                "context_window_size": 200_000,
                "current_usage": {"input_tokens": used * 9000},
            },
            "rate_limits": {"five_hour": {"used_percentage": used, "resets_at": time.time() + 3600}},
        }
        done = subprocess.run(
            [sys.executable, "-c", MEASURE, command, agent, *options],
            input=json.dumps(payload | fields),
            capture_output=True,
            encoding="utf-8",
            check=True,
        )
    return done.stderr.splitlines()


def costly_modules(measured):
    modules = set(measured[0].split()) - ALLOWED_MODULES - ENTRY_MODULES
    return {name for name in modules if not name.startswith("changeover.fastpath")}


@pytest.fixture(scope="module")
def transcripts(tmp_path_factory):
    paths = {}
    for agent in ("claude", "codex"):
        for size in (500_000, 20_000_000):
            paths[agent, size] = tmp_path_factory.mktemp("sessions") / "session.jsonl"
            with write_session(agent, paths[agent, size]) as session:
                turns(session, size)
    return paths


@pytest.mark.parametrize(("command", "agent", "event"), CALLS)
def test_it_imports_next_to_nothing(transcripts, command, agent, event):
    assert not costly_modules(measure(command, agent, event, transcripts[agent, 500_000]))


@pytest.mark.parametrize(
    ("agent", "event"),
    [("gemini", "AfterTool"), ("grok", "PreToolUse"), ("pi", "PostToolUse"), ("copilot", "PostToolUse")],
)
def test_so_does_a_tool_event_of_an_agent_with_no_table_of_its_transcript(agent, event, tmp_path):
    assert not costly_modules(measure("hook", agent, event, tmp_path / "none.jsonl", hookEventName=event))


@pytest.mark.posix
def test_so_does_a_status_line_that_also_runs_the_users_own(transcripts):
    transcript = transcripts["claude", 500_000]
    assert not costly_modules(measure("statusline", "claude", None, transcript, "--also", "cat"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts the bytes")
@pytest.mark.parametrize(("command", "agent", "event"), CALLS)
def test_it_reads_no_more_of_a_large_transcript(transcripts, command, agent, event):
    small, large = (
        int(measure(command, agent, event, transcripts[agent, n])[1]) for n in (500_000, 20_000_000)
    )
    assert large - small < 200_000
