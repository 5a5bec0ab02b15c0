import json
import sys

import pytest

from changeover.agents.openclaw.transcript import events_in
from changeover.core.events import Prompt, TurnEnd
from tests.support.programs import changeover, write_config
from tests.support.transcripts import (
    cut_off,
)

pytestmark = pytest.mark.slow


def test_gauge_tells_the_fill_from_the_window(openclaw):
    gauge = json.loads(changeover("gauge", "--from", "openclaw", "--json").stdout)

    assert [gauge[key] for key in ("fill", "floor", "band", "compacts_at")] == [
        59_000,
        9000,
        "YELLOW",
        108_000,
    ]


def test_usage_is_the_primary_providers_and_unknown_is_not_zero(openclaw):
    def windows():
        usage = json.loads(changeover("usage", "--from", "openclaw", "--refresh", "--json").stdout)
        return [(window["name"], window["used_percent"]) for window in usage["openclaw"]["windows"]]

    openclaw.use(83)
    assert windows() == [("five_hour", 83)]
    openclaw.set(providers=[])
    assert windows() == [("five_hour", 83)]


def test_handoff_reads_every_page_of_the_history(openclaw):
    handoff = changeover("handoff", "--from", "openclaw", "--print").stdout

    for fact in ("Use TOOLS to add VAT", "finished", "echo boom; exit 3", "created vat.py", "Done."):
        assert fact in handoff


def test_password_that_it_read_is_redacted_where_it_stands_bare(openclaw):
    call = {"type": "toolCall", "id": "9", "name": "exec", "arguments": {"command": "cat api/.env"}}
    turn = [
        {"role": "assistant", "content": [call]},
        {"role": "toolResult", "toolCallId": "9", "content": "DB_PASSWORD=plum7harbor"},
        {"role": "assistant", "content": "I logged in with plum7harbor."},
    ]
    openclaw.set(messages=[*openclaw["messages"], *turn])

    handoff = changeover("handoff", "--from", "openclaw", "--print").stdout

    assert "I logged in with" in handoff
    assert "plum7harbor" not in handoff


def test_printing_a_handoff_writes_no_copy_and_a_copy_goes_to_context_dir(openclaw, isolated_home, tmp_path):
    write_config(paths={"context_dir": str(tmp_path / "moved")})

    def copies(folder):
        return list(folder.rglob("transcripts/*"))

    for flag in ("--print", "--json"):
        assert "vat.py" in changeover("handoff", "--from", "openclaw", flag).stdout
    assert copies(tmp_path / "moved") == copies(isolated_home) == []

    changeover("handoff", "--from", "openclaw")
    assert (len(copies(tmp_path / "moved")), copies(isolated_home)) == (1, [])

    changeover("uninstall", "--purge")
    assert copies(tmp_path / "moved") == []


def test_only_a_persons_words_are_prompts_and_an_error_is_no_reply():
    call = {"type": "toolCall", "id": "1", "name": "exec", "arguments": {"command": "make"}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "Build."}]},
        {"role": "user", "content": "Report.", "provenance": {"kind": "inter_session"}},
        {"role": "assistant", "content": "Quota spent.", "stopReason": "error"},
        {"role": "assistant", "content": [call], "stopReason": "toolUse"},
    ]

    expected = [Prompt("Build."), TurnEnd("failed", "Quota spent."), cut_off("exec", "make")]
    assert list(events_in(messages, None)) == expected


def test_gateway_that_is_down_is_one_line(openclaw):
    openclaw.set(failing="sessions.list")

    error = changeover("gauge", "--from", "openclaw", status=1).stderr

    assert (error.count("\n"), "gateway closed" in error) == (1, True)


def test_everyday_commands_never_call_it(openclaw):
    changeover("handoff", "--from", "openclaw")
    openclaw.set(calls=[])
    changeover("status")
    write_config(models={"a": {"command": [sys.executable, "-c", "print('hi')"]}, "b": "openclaw"})

    for args in (["run", "Go."], ["status"], ["handoff"], ["gauge"]):
        changeover(*args)

    assert "Use TOOLS" in changeover("recall", "VAT").stdout
    assert openclaw["calls"] == []


def test_headless_turn_gets_the_handoff_on_stdin(openclaw):
    write_config(
        models={"a": {"command": [sys.executable, "-c", "print('The rate is 20.')"]}, "b": "openclaw"}
    )
    changeover("run", "Add VAT.")

    answer = changeover("pickup", "--to", "openclaw").stdout

    assert "Add VAT." in answer and "The rate is 20." in answer
    assert "VAT" not in str(openclaw["calls"])


def test_init_doctor_and_uninstall_touch_only_what_is_ours(openclaw, isolated_home):
    skill, theirs = isolated_home / ".openclaw/skills/changeover/SKILL.md", openclaw["jobs"]
    for _ in range(2):
        changeover("init", "--yes")
    ours = openclaw["jobs"][1:]
    assert [job["payload"]["argv"][-2:] for job in ours] == [["tend", "openclaw"]]
    assert "handoff --from openclaw" in skill.read_text(encoding="utf-8")
    changeover("doctor")

    openclaw.set(jobs=[*theirs, ours[0] | {"enabled": False}])
    assert "the automation" in changeover("doctor", status=1).stdout

    openclaw.use(96)
    changeover("tend", "openclaw")
    assert openclaw.pinned
    changeover("uninstall")
    assert (openclaw["jobs"], skill.exists(), openclaw.pinned) == (theirs, False, None)
