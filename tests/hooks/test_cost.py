"""The everyday hook's cost, guarded without a clock: the modules it loads, and the bytes it reads."""

import json
import os
import subprocess
import sys

import pytest

from benchmarks.sessions import turns, write_session

ALLOWED_MODULES = {"__future__", "_datetime", "_json", "fcntl", "gc", "msvcrt"}
MAX_OWN_MODULES = 40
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
CALLS = [
    ("statusline", "claude", None),
    *(("hook", agent, "UserPromptSubmit") for agent in ("claude", "codex")),
    *(("hook", agent, "PostToolUse") for agent in ("claude", "codex")),
    *(("hook", agent, "Stop") for agent in ("claude", "codex")),
]


def measure(command, agent, event, transcript):
    payload = {"session_id": "s", "transcript_path": str(transcript), "cwd": os.getcwd(), "prompt": "Go on."}
    for _ in range(3):  # the first calls fill the caches
        done = subprocess.run(
            [sys.executable, "-c", MEASURE, command, agent],
            input=json.dumps(payload | {"hook_event_name": event}),
            capture_output=True,
            encoding="utf-8",
            check=True,
        )
    return done.stderr.splitlines()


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
    modules = set(measure(command, agent, event, transcripts[agent, 500_000])[0].split())
    own = {name for name in modules if name.startswith("changeover")}
    assert modules - own <= ALLOWED_MODULES
    assert len(own) <= MAX_OWN_MODULES


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts the bytes")
@pytest.mark.parametrize(("command", "agent", "event"), CALLS)
def test_it_reads_no_more_of_a_large_transcript(transcripts, command, agent, event):
    small, large = (
        int(measure(command, agent, event, transcripts[agent, n])[1]) for n in (500_000, 20_000_000)
    )
    assert large - small < 200_000
