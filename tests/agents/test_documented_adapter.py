"""The adapter that the architecture page shows works as it stands."""

import json
import os
import re
from pathlib import Path

import pytest

from changeover.core.events import Call, Prompt, Reply, TurnEnd
from tests.agents.test_contract import invocation_of

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"


@pytest.fixture
def toy():
    section = PAGE.read_text("utf-8").partition("## Adding an agent")[2]
    names = {}
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names)
    return names["AGENT"]


def test_it_takes_a_handoff_and_reports_a_limit(toy, tmp_path):
    started = invocation_of(toy, tmp_path, headless=True, handoff="So far.", permissions="read-only")

    assert started.argv[1:] == ["--print", "--json", "--mode", "plan"]
    assert "So far." in started.stdin
    assert toy.launcher.parse_output('{"error": "insufficient balance"}', 0).reading.refusal


def test_its_session_is_found_and_read(toy):
    records = [
        {"toy_session": "s1", "cwd": os.getcwd()},
        {"type": "user", "text": "Run the tests."},
        {"type": "call", "id": "1", "tool": "shell", "input": {"command": "pytest"}},
        {"type": "result", "id": "1", "failed": True},
        {"type": "answer", "text": "They fail."},
    ]
    path = Path(toy.home(), "sessions", "s1.jsonl")
    path.parent.mkdir(parents=True)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records), "utf-8")

    (session,) = toy.transcripts.find_sessions(toy.home(), os.getcwd())
    events = list(toy.transcripts.read_events(session))

    assert [type(event) for event in events] == [Prompt, Call, Reply, TurnEnd]
    assert (events[1].subject, events[1].outcome) == ("pytest", "failed")
