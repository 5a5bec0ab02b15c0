import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from changeover.agents.copilot import AGENT
from changeover.agents.engine.enforcing import Seat
from changeover.core import events
from changeover.core.gauge import Gauge
from changeover.guardrails.rules import FILE_CREATION, SUBAGENTS, Guardrails, Rule
from tests.support.transcripts import FIXTURES

RECORDED = FIXTURES / "copilot" / "1.0.102-interactive.jsonl"


def events_of(path, kind):
    session = AGENT.transcripts.session_at(str(path))
    return [event for event in AGENT.transcripts.read_events(session) if isinstance(event, kind)]


def continued(tmp_path, *records):
    """A copy of the recorded session, with these pairs of type and data after it."""
    lines = (
        json.dumps({"type": t, "data": data, "timestamp": "2027-01-05T09:00:00Z"}) for t, data in records
    )
    path = tmp_path / "events.jsonl"
    path.write_bytes(RECORDED.read_bytes() + "".join(f"{line}\n" for line in lines).encode())
    return path


def observed(path):
    return AGENT.live.observe(AGENT.transcripts.session_at(str(path)))


def test_a_subagent_gives_its_edits_and_report_but_not_its_conversation():
    prompts = [(prompt.text, prompt.kind) for prompt in events_of(RECORDED, events.Prompt)]
    calls = {call.subject: call for call in events_of(RECORDED, events.Call)}

    assert prompts == [
        ("Add VAT.", "typed"),
        ("Wait.", "typed"),
        ("Use pence.", "queued"),
        ("Plan the rounding.", "typed"),
    ]
    assert [reply.text for reply in events_of(RECORDED, events.Reply)] == [
        "Adding the rate.",
        "VAT is added.",
    ]
    assert events.Edit("/home/dev/shop/notes.md", "created") in events_of(RECORDED, events.Edit)
    assert calls["Write notes"].output == "The notes are written."


def test_commands_and_turns_have_their_outcomes():
    commands = [call for call in events_of(RECORDED, events.Call) if call.kind == "command"]

    assert [(call.subject, call.outcome, call.exit_code) for call in commands] == [
        ("echo boom; exit 3", "failed", 3),
        ("git push", "declined", None),
        ("sleep 2", "running", None),
        ("sleep 30", "cut_off", None),
    ]
    assert [end.outcome for end in events_of(RECORDED, events.TurnEnd)] == [
        "answered",
        "interrupted",
        "failed",
    ]
    assert events_of(RECORDED, events.Summary) == [events.Summary("VAT is in vat.py.")]


def test_background_work_ends_when_copilot_reads_its_result(tmp_path):
    def result(call_id, content):
        return "tool.execution_complete", {"toolCallId": call_id, "result": {"content": content}}

    task = {"toolCallId": "a", "name": "task", "arguments": {"description": "Review"}}
    path = continued(
        tmp_path,
        ("assistant.message", {"toolRequests": [task]}),
        result("a", "Agent started in background with agent_id: c8-1. You'll be notified when it completes."),
        result("b", "\n<shellId: 2 completed with exit code 4>"),
        result("c", "Agent is idle (waiting for messages). agent_id: c8-1, agent_type: task\n\n[Turn 0]\nOK"),
    )

    assert [(call.subject, call.outcome) for call in events_of(path, events.Call)[-3:]] == [
        ("Review", "running"),
        ("sleep 2", "failed"),
        ("Review", "ok"),
    ]


def test_todos_come_from_the_sessions_database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "session.db")) as database, database:
        database.execute("CREATE TABLE todos (title, status)")
        database.execute("INSERT INTO todos VALUES ('Add the rate', 'done'), ('Round', 'blocked')")

    (todos,) = events_of(shutil.copy(RECORDED, tmp_path), events.Todos)

    assert todos.items == (events.Todo("Add the rate", "completed"), events.Todo("Round", "pending"))


def test_the_gauge_follows_a_compaction_and_plan_mode_is_read_only():
    assert observed(RECORDED).gauge == Gauge(fill=12_400, floor=1000, compacts_at=102_400)
    assert AGENT.launcher.was_read_only(AGENT.transcripts.session_at(str(RECORDED)))


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ({"errorType": "query", "message": "402 You have no quota", "statusCode": 402}, "limit"),
        (
            {"errorType": "rate_limit", "message": "You've hit a rate limit. Please try again in 51 hours."},
            "limit",
        ),
        (
            {
                "errorType": "rate_limit",
                "message": "Wait 2 minutes.",
                "errorCode": "user_weekly_rate_limited",
            },
            "limit",
        ),
        ({"errorType": "rate_limit", "message": "429 Rate limit reached.", "statusCode": 429}, "throttled"),
        ({"errorType": "authentication", "message": "Not logged in.", "statusCode": 401}, "other"),
    ],
)
def test_an_error_counts_until_a_reply_follows_it(tmp_path, error, kind):
    assert observed(continued(tmp_path, ("session.error", error))).failure.kind == kind
    reply = ("assistant.message", {"content": "You have no quota."})
    assert observed(continued(tmp_path, ("session.error", error), reply)).failure is None


def test_denials_are_read_from_arguments_and_settings(tmp_path):
    (tmp_path / "settings.json").write_text('// Mine.\n{"deniedUrls": ["https://*.Evil.test/x"]}', "utf-8")
    args = ["--deny-tool", "shell(git push),shell(rm:*)", "db(drop)", "--yolo", "--excluded-tools=task,sql"]

    rules = AGENT.rules.read(str(tmp_path), args, str(tmp_path))

    assert set(rules) == {
        Rule("domain", "*.evil.test"),
        Rule("command", "git push *"),
        Rule("command", "rm *"),
        Rule("tool", "mcp__db__drop"),
        Rule("tool", SUBAGENTS),
        Rule("tool", "sql", agent="copilot"),
    }
    stored = AGENT.rules.rule_arguments(args, str(tmp_path))
    assert AGENT.rules.read(str(tmp_path), stored, str(tmp_path)) == rules


@pytest.mark.parametrize(
    ("denial", "tool", "given"),
    [
        ("--deny-tool=write(.env)", "Edit", "*** Begin Patch\n*** Update File: api/.env\n*** End Patch"),
        ("--deny-tool=write", "Write", {"path": "vat.py"}),
        ("--deny-tool=read(.env)", "Grep", {"paths": [".env"]}),
        ("--deny-tool=my-db", "my-db-drop-table", {}),
        ("--deny-url=evil.test", "WebFetch", {"url": "https://evil.test/a"}),
        ("--available-tools=view", "Agent", {}),
    ],
)
def test_a_denial_stops_its_call_and_no_other(tmp_path, denial, tool, given):
    rules = AGENT.rules.read(str(tmp_path), [denial], str(tmp_path))

    def is_stopped(tool, given):
        payload = {"tool_name": tool, "tool_input": given, "cwd": str(tmp_path)}
        return rules.broken_by(AGENT.guard.actions(payload)) is not None

    assert is_stopped(tool, given)
    assert not is_stopped("Read", {"path": "cart.py"})


def test_only_a_sandboxs_rule_is_unenforced(tmp_path):
    walled = Rule("read", "/secrets", sandboxed=True)
    needed = Guardrails.of([walled, Rule("tool", FILE_CREATION)])

    assert list(AGENT.guard.unenforced(needed, Seat({}, [], str(tmp_path))).rules) == [walled]
