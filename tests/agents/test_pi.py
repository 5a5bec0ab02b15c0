import json

import pytest

from changeover.agents.pi import AGENT
from changeover.core import events
from changeover.guardrails.patterns import literal_path
from changeover.guardrails.rules import FILE_CREATION, FILE_EDITING, Guardrails, Rule
from tests.support.transcripts import FIXTURES

RECORDED = FIXTURES / "pi" / "1.12.0-interactive.jsonl"
NO_SHELL, NO_EDIT, NO_WRITE = Rule("command", "*"), Rule("tool", FILE_EDITING), Rule("tool", FILE_CREATION)


def events_of(kind):
    session = AGENT.transcripts.session_at(str(RECORDED))
    return [event for event in AGENT.transcripts.read_events(session) if isinstance(event, kind)]


def observed_after(tmp_path, **reply):
    entry = {"type": "message", "message": {"role": "assistant", "timestamp": 1_800_000_000_000, **reply}}
    path = tmp_path / "session.jsonl"
    path.write_bytes(RECORDED.read_bytes() + f"{json.dumps(entry)}\n".encode())
    return AGENT.live.observe(AGENT.transcripts.session_at(str(path)))


def test_prompts_follow_the_branch_that_the_user_chose():
    told = [getattr(event, "text", event) for event in events_of(events.Prompt | events.Rewind)]

    assert told == [
        "Add VAT.",
        "Rename it.",
        events.Rewind(1),
        "Wait.",
        "Use pence.",
        "/skill:round the prices",
    ]
    assert [prompt.text for prompt in events_of(events.Prompt) if prompt.kind == "queued"] == ["Use pence."]
    assert events_of(events.Procedure)[0].text.endswith("Round half up.")


def test_an_error_that_was_retried_does_not_end_the_turn():
    assert [end.outcome for end in events_of(events.TurnEnd)] == [
        "answered",
        "answered",
        "interrupted",
        "failed",
    ]


def test_calls_have_their_outcomes():
    assert [(call.subject, call.outcome, call.exit_code) for call in events_of(events.Call)] == [
        ("vat.py", "ok", None),
        ("echo boom; exit 3", "failed", 3),
        ("sleep 2", "ok", None),
        ("sleep 30", "cut_off", None),
    ]


def test_the_fill_is_unknown_after_a_compaction_until_a_reply(tmp_path):
    assert observed_after(tmp_path, stopReason="aborted").gauge.fill is None
    seen = observed_after(tmp_path, stopReason="stop", usage={"input": 700, "cacheRead": 2000, "output": 9})
    assert (seen.gauge.fill, seen.gauge.floor, seen.failure, seen.idle) == (2700, 1000, None, True)


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ("You have hit your ChatGPT usage limit (plus plan). Try again in ~123 min.", "limit"),
        ('429: {"message":"Rate limit reached for requests."}', "throttled"),
    ],
)
def test_an_error_is_judged_by_its_providers_wording(tmp_path, error, kind):
    seen = observed_after(tmp_path, stopReason="error", errorMessage=error)

    assert (seen.failure.kind, seen.stalled) == (kind, kind == "limit")


@pytest.mark.parametrize(
    ("args", "rules"),
    [
        (["-xt", "bash,mcp__db__*"], {NO_SHELL, Rule("tool", "mcp__db__*")}),
        (["--tools", "read,edit"], {NO_SHELL, NO_WRITE}),
        (["--tools", "+grep,-write"], {NO_WRITE}),
        (["-nt"], {NO_SHELL, NO_EDIT, NO_WRITE}),
        (["--exclude-tools", "codemode"], {Rule("tool", "codemode", agent="pi")}),
        (["--model", "bash"], set()),
    ],
)
def test_tools_that_the_user_took_away_are_rules(args, rules):
    assert set(AGENT.rules.read("", args, "")) == rules
    assert set(AGENT.rules.read("", AGENT.rules.rule_arguments(args, ""), "")) == rules


def test_a_denied_file_is_known_by_each_of_pis_spellings(tmp_path):
    secret = tmp_path / "my secret"
    rules = Guardrails.of([Rule("read", literal_path(str(secret)))])

    for path in (secret.name, f"@{secret.name}", secret.as_uri()):
        payload = {"tool_name": "read", "tool_input": {"path": path}, "cwd": str(tmp_path)}
        assert rules.broken_by(AGENT.guard.actions(payload)), path


def test_a_refusal_spares_the_models_of_other_providers(tmp_path):
    error = {"stopReason": "error", "errorMessage": "You're out of extra usage.", "provider": "anthropic"}
    refusal = observed_after(tmp_path, **error).reading.refusal

    assert [refusal.covers(model) for model in ("anthropic/opus", "opus", "openai/gpt")] == [
        True,
        True,
        False,
    ]
