import json
import time
from pathlib import Path

import pytest

from changeover.agents.grok import live
from changeover.agents.grok.installation import sample_payload
from changeover.agents.registry import all_agents
from tests.support.hooks import call


def figures(grok):
    gauge = live.observe(grok.session).gauge
    return gauge.fill, gauge.floor


def gauge_of(*arguments):
    report = json.loads(call("gauge", "--json", *map(str, arguments)))
    return report["fill"], report["floor"]


def test_the_gauge_moves_within_a_turn_and_ignores_stale_signals(grok):
    grok.write("signals.json", contextTokensUsed=5, contextWindowTokens=200_000, compactionCount=0)
    grok.say("Looking.", tokens=1900)
    grok.add("tool_call", 20_000)
    grok.add("tool_call", 70_000)
    assert figures(grok) == (70_000, 20_000)

    grok.end_turn(total=20_000 + 70_000 + 75_000, calls=3)

    assert figures(grok) == (75_000, 20_000)
    assert live.observe(grok.session).gauge.compacts_at == 160_000


def test_a_sum_that_cannot_be_taken_apart_is_not_the_fill(grok):
    grok.add("tool_call", 20_000)
    grok.say("Done.", tokens=21_000)
    grok.end_turn(total=900_000, calls=12)

    assert figures(grok) == (21_000, 20_000)


def test_the_floor_is_set_again_after_each_compaction(grok):
    grok.end_turn(20_000)
    for left in (31_000, 42_000):
        grok.end_turn(400_000)
        grok.add("compaction_checkpoint")
        grok.add("auto_compact_completed", tokens_after=left - 500)
        assert figures(grok) == (left - 500, left - 500)
        grok.add("tool_call", left, rawInput={"pattern": "x"})
        grok.add("tool_call", left + 7, rawInput={"pattern": "compaction_checkpoint"})
        assert figures(grok) == (left + 7, left)


def test_a_folder_and_its_signals_give_the_gauge_of_its_updates(grok):
    grok.end_turn(20_000)
    grok.end_turn(90_000)
    grok.write("signals.json", contextTokensUsed=20_010)

    assert gauge_of("--session-dir", grok.folder) == (90_000, 20_000)
    assert gauge_of("--signals", grok.folder / "signals.json") == (90_000, 20_000)


@pytest.mark.parametrize(("flag", "name"), [("--session-dir", "signals.json"), ("--signals", "copy.json")])
def test_signals_alone_have_their_floor_remembered_until_a_compaction(tmp_path, flag, name):
    def after(used, compactions):
        signals = {"contextTokensUsed": used, "contextWindowTokens": 0, "compactionCount": compactions}
        (tmp_path / name).write_text(json.dumps(signals, indent=2), encoding="utf-8-sig")
        return gauge_of(flag, tmp_path if flag == "--session-dir" else tmp_path / name)

    assert after(0, 0) == (None, None)
    assert after(20_000, 0) == (20_000, 20_000)
    assert after(120_000, 0) == (120_000, 20_000)
    assert after(35_000, 2) == (35_000, 35_000)
    assert after(50_000, 2) == (50_000, 35_000)


@pytest.mark.parametrize(
    ("message", "is_refusal"),
    [
        ("API error (status 402 Payment Required): nothing left", True),
        ("API error (status 403 Forbidden): Your team has reached its monthly spending limit.", True),
        ("API error (status 429 Too Many Requests): subscription:free-usage-exhausted: Used up.", True),
        ("API error (status 429 Too Many Requests): resource_exhausted: Slow down.", False),
        ("API error (status 403 Forbidden): permission-denied: Your team has no credits yet.", True),
        ("API error (status 403 Forbidden): This key may not use that model.", False),
        ("API error (status 400 Bad Request): The prompt has 500402 tokens.", False),
    ],
)
def test_only_a_spent_allowance_is_a_refusal(grok, message, is_refusal):
    grok.add("retry_state", type="exhausted", reason=message)

    assert (live.observe(grok.session).reading.refusal is not None) == is_refusal


def test_a_refusal_keeps_its_time_until_a_reply_ends_it(grok):
    message = "API error (status 402 Payment Required)"
    grok.say(message)
    grok.add("retry_state", type="retrying", reason=message)
    assert live.observe(grok.session).reading.refusal is None

    grok.add("retry_state", type="failed", message=message)
    refused_at = grok.clock
    grok.add("tool_call_update", status="completed")
    grok.add("turn_completed", stop_reason="error", agent_result=message)
    grok.prompt("Try again.")
    assert live.observe(grok.session).reading.refusal.at == refused_at

    grok.say("Here I am.")
    assert live.observe(grok.session).reading.refusal is None


def test_it_is_idle_only_with_no_turn_and_no_task_under_way(grok):
    assert live.observe(grok.session).idle is False
    grok.add("background_tasks", tasks=[{"status": "running"}])
    grok.end_turn()
    assert not live.observe(grok.session).idle
    grok.add("background_tasks", tasks=[{"status": "completed"}])
    assert live.observe(grok.session).idle is True


def test_the_allowance_comes_from_the_accounts_log(grok):
    period = {"type": "USAGE_PERIOD_TYPE_WEEKLY", "end": "2027-01-09T00:00:00Z"}
    context = {"config": {"creditUsagePercent": 83.5, "currentPeriod": period}}
    log = Path.home() / ".grok" / "logs" / "unified.jsonl"
    log.parent.mkdir()
    line = {"ts": "2027-01-02T00:00:00Z", "msg": "billing: fetched credits config", "ctx": context}
    log.write_text(json.dumps(line), encoding="utf-8")

    [window] = live.observe(grok.session).reading.windows

    assert (window.name, window.used_percent, window.resets_at) == ("weekly", 83.5, 1_799_452_800)


def test_no_other_agent_takes_its_events(tmp_path):
    payload = sample_payload("UserPromptSubmit", str(tmp_path))
    # The agents whose hooks Grok Build runs.
    others = [agent for agent in all_agents() if agent.name in ("claude", "cursor")]

    assert live.parse_hook(payload).portable
    assert not any(agent.live.parse_hook(payload) for agent in others)


@pytest.mark.parametrize("fields", [{"promptId": "task-completed-1"}, {"prompt": "/compact"}])
def test_only_a_persons_plain_prompt_can_be_held(tmp_path, fields):
    assert not live.parse_hook(sample_payload("UserPromptSubmit", str(tmp_path)) | fields).portable


def test_the_stop_at_shutdown_ends_no_turn(tmp_path):
    assert live.parse_hook(sample_payload("Stop", str(tmp_path)) | {"reason": "shutdown"}) is None


def test_the_status_line_states_when_it_compacts(grok):
    context = {"context_tokens": 9000, "context_window_size": 100_000, "auto_compact_threshold_percent": 70}
    payload = {"session_id": "one", "transcript_path": str(grok.path), "context_window": context}

    gauge = live.parse_status(payload, time.time()).observation.gauge

    assert (gauge.fill, gauge.compacts_at) == (9000, 70_000)


def test_dropped_context_comes_once_with_the_next_tool_result_and_never_stale(grok):
    def hook(event):
        payload = sample_payload(event, str(Path.cwd())) | {"transcript_path": str(grok.path)}
        return call("hook", "grok", stdin=json.dumps(payload))

    grok.end_turn(20_000)
    grok.end_turn(200_000)
    assert [hook("UserPromptSubmit"), hook("UserPromptSubmit"), hook("Stop")] == ["", "", ""]
    assert hook("PostToolUse").count("Your context is RED") == 1
    assert hook("PostToolUse") == ""

    hook("UserPromptSubmit")
    hook("PostCompact")
    assert "Your context is" not in hook("PostToolUse")
