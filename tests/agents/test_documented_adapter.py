"""The adapter that the architecture page shows works as it stands."""

import json
import os
import re
from pathlib import Path

import pytest

from changeover.agents.engine import reader
from changeover.core.events import Call, Prompt, Reply, TurnEnd
from changeover.core.gauge import Gauge
from changeover.core.limits import Reading
from tests.agents.test_contract import invocation_of

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"
PROMPT = {"type": "user", "text": "Go on."}
LIMIT = {"type": "error", "text": "insufficient balance"}


def answer(tokens):
    return {"type": "answer", "text": "Done.", "tokens": tokens, "time": 1000}


@pytest.fixture
def toy():
    section = PAGE.read_text("utf-8").partition("## Adding an agent")[2]
    names = {}
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names)
    return names["AGENT"]


def test_it_takes_a_handoff(toy, tmp_path):
    started = invocation_of(toy, tmp_path, headless=True, handoff="So far.", permissions="read-only")

    assert started.argv[1:] == ["--print", "--json", "--mode", "plan"]
    assert "So far." in started.stdin


def test_its_session_is_found_and_read(toy):
    records = [
        {"toy_session": "s1", "cwd": os.getcwd()},
        {"type": "user", "text": "Run the tests."},
        {"type": "call", "id": "1", "tool": "shell", "input": {"command": "pytest"}},
        {"type": "result", "id": "1", "failed": True},
        {"type": "answer", "text": "They fail.", "tokens": 900},
    ]
    path = Path(toy.home(), "sessions", "s1.jsonl")
    path.parent.mkdir(parents=True)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records), "utf-8")

    (session,) = toy.transcripts.find_sessions(toy.home(), os.getcwd())
    events = list(toy.transcripts.read_events(session))

    assert [type(event) for event in events] == [Prompt, Call, Reply, TurnEnd]
    assert (events[1].subject, events[1].outcome) == ("pytest", "failed")
    assert toy.live.observe(session).gauge == Gauge(fill=900, floor=900, compacts_at=100_000)


def observed(toy, tmp_path, *records):
    path = tmp_path / "s1.jsonl"
    path.write_text("".join(f"{json.dumps(r)}\n" for r in ({"toy_session": "s1"}, *records)), "utf-8")
    return toy.live.observe(toy.transcripts.session_at(str(path)))


def test_a_limit_counts_until_a_reply_follows_it(toy, tmp_path):
    refused = [answer(900), PROMPT, {**LIMIT, "time": 2000}, PROMPT]

    seen = observed(toy, tmp_path, *refused)

    assert (seen.reading.refusal.at, seen.reading.replied_at, seen.idle) == (2000, 1000, False)
    assert observed(toy, tmp_path, *refused, answer(950)).failure is None


def test_a_record_without_a_time_is_not_dated_by_what_was_written_later(toy, tmp_path):
    undated = {"type": "answer", "text": "Done."}

    assert observed(toy, tmp_path, undated).reading.replied_at == os.path.getmtime(tmp_path / "s1.jsonl")
    assert observed(toy, tmp_path, undated, LIMIT).reading.replied_at is None
    assert observed(toy, tmp_path, undated, LIMIT).reading.refusal
    assert observed(toy, tmp_path, undated, LIMIT, PROMPT).reading == Reading()


def test_counts_are_found_behind_many_records_that_have_none(toy, tmp_path):
    uncounted = [PROMPT, LIMIT] * 300

    seen = observed(toy, tmp_path, *uncounted, answer(900), answer(5000), *uncounted, answer(None))

    assert (seen.gauge.floor, seen.gauge.fill, seen.idle) == (900, 5000, True)


@pytest.mark.parametrize("tokens", [900, None])
def test_a_longer_session_costs_no_more_to_observe(toy, tmp_path, monkeypatch, tokens):
    decoded, decode = [], reader.decode
    monkeypatch.setattr(reader, "decode", lambda line, decoder: decoded.append(line) or decode(line, decoder))

    def cost(turns):
        decoded.clear()
        observed(toy, tmp_path, *[PROMPT, answer(tokens)] * turns)
        return len(decoded)

    assert 0 < cost(100) == cost(1000)
