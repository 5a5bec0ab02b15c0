"""What Claude Code and Codex show of limits and of compaction, beyond their errors."""

import json

import pytest

from changeover.agents.claude import AGENT as CLAUDE
from changeover.agents.claude.compaction import chosen_compaction
from changeover.agents.claude.usage import reading_in_answer
from changeover.agents.codex import AGENT as CODEX
from changeover.core.tasks import Session
from tests.support.hooks import ClaudeSession


def observe(agent, path):
    return agent.live.observe(Session(agent=agent.name, id="one", path=str(path)))


def note(kind):
    return {"type": "user", "isMeta": True, "usageLimitNote": kind, "message": {"content": "[Wrap up.]"}}


END = {
    "type": "assistant",
    "message": {"stop_reason": "end_turn", "content": [{"type": "text", "text": "."}]},
}
PROMPT = {"type": "user", "message": {"content": 'What is "usageLimitNote"?'}}


@pytest.mark.parametrize(
    ("records", "is_in_grace", "is_refused"),
    [
        ([note("wrap_up")], True, False),
        ([note("wrap_up"), END], True, True),
        ([note("near_limit"), END], True, True),
        ([note("wrap_up"), note("release"), END], False, False),
        ([note("wrap_up"), END, PROMPT, END], False, False),
        ([note("wrap_up") | {"isSidechain": True}, END], False, False),
        ([PROMPT, END], False, False),
    ],
)
def test_only_a_turn_that_was_told_to_wrap_up_and_has_done_so_is_refused(records, is_in_grace, is_refused):
    session = ClaudeSession()
    for record in records:
        session.add(**record)
    reading = observe(CLAUDE, session.path).reading
    assert (reading.is_in_grace, reading.refusal is not None) == (is_in_grace, is_refused)


@pytest.mark.parametrize(
    ("model", "records_written", "is_refused"),
    [("gpt-reserve", 2, False), ("gpt-reserve", 3, True), ("gpt-reserve", 4, False), ("gpt-6", 3, False)],
)
def test_only_a_turn_under_way_on_codexs_reserve_is_refused(tmp_path, model, records_written, is_refused):
    records = [
        ("event_msg", {"type": "task_started"}),
        ("turn_context", {"model": model}),
        ("event_msg", {"type": "user_message", "message": "Add VAT."}),
        ("event_msg", {"type": "task_complete", "last_agent_message": "Done."}),
    ][:records_written]
    lines = (json.dumps({"timestamp": "2027-01-01T00:00:00Z", "type": t, "payload": p}) for t, p in records)
    (tmp_path / "rollout.jsonl").write_text("\n".join(lines), "utf-8")
    assert (observe(CODEX, tmp_path / "rollout.jsonl").reading.refusal is not None) == is_refused


def test_claudes_answer_gives_each_models_own_week_and_its_extra_usage():
    own = [{"display_name": "Fable 5", "utilization": 100, "resets_at": None}]
    reading = reading_in_answer({"model_scoped": own, "extra_usage": {"is_enabled": True}}, 0)
    assert ([window.name for window in reading.windows], reading.credits.are_usable) == (
        ["weekly_fable"],
        True,
    )


@pytest.mark.parametrize(
    ("settings", "args", "env", "compacts_at"),
    [
        ({}, [], {}, 367_000),
        ({"autoCompactWindow": 120_000}, [], {}, 87_000),
        ({"autoCompactWindow": 120_000}, ["--autocompact", "150"], {}, 117_000),
        ({"autoCompactWindow": 120_000}, ["--autocompact=auto"], {}, 367_000),
        ({}, ["--autocompact", "150k"], {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "250000"}, 217_000),
        ({"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": 50_000}}, [], {}, 67_000),
        ({}, [], {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "20"}, 196_000),
        ({}, [], {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}, 167_000),
    ],
)
def test_where_claude_compacts(tmp_path, settings, args, env, compacts_at):
    (tmp_path / "settings.json").write_text(json.dumps(settings), "utf-8")
    session = ClaudeSession()
    session.reply(20_000)
    chosen = chosen_compaction(str(tmp_path), args, env, str(tmp_path))
    assert observe(CLAUDE, session.path).gauge_with(chosen).compacts_at == compacts_at
