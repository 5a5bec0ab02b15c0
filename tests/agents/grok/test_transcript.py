import os
from pathlib import Path

import pytest

from changeover.agents.grok import launch
from changeover.agents.grok.transcript import SESSIONS
from changeover.core.errors import UserError
from changeover.core.events import Call, Edit, Plan, Prompt, Reply, Rewind, Skipped, TurnEnd
from tests.support.transcripts import (
    CUT_OFF_CALLS,
    FINISHED_COMMANDS,
    FIXTURES,
    cut_off,
    events_in,
    failed,
    outputs_in,
)

INTERACTIVE, INTERRUPTED = (
    FIXTURES / "grok" / f"1.0.41-{name}.jsonl" for name in ("interactive", "interrupted")
)


def test_a_recorded_session_has_its_edits_failure_and_rewind():
    assert events_in(SESSIONS, INTERACTIVE, Edit, FINISHED_COMMANDS, Rewind) == [
        Edit("/home/dev/shop/cart.py"),
        failed("echo FAILED test_total; exit 3", 3, "FAILED test_total\n"),
        Rewind(1),
        Edit("/home/dev/shop/tax.py", "created"),
    ]
    assert "status 402" in events_in(SESSIONS, INTERACTIVE, TurnEnd)[-1].error


def test_wake_ups_and_shell_commands_are_not_prompts_and_open_calls_are_cut_off():
    stopped = cut_off("run_terminal_command", "sleep 77")

    assert events_in(SESSIONS, INTERRUPTED, Prompt, CUT_OFF_CALLS) == [
        *(Prompt("Build it"), Prompt("next")),
        *(Prompt("wait"), stopped, Prompt("again"), stopped),
    ]


def test_chunks_join_and_words_typed_mid_turn_stay_in_the_turn(grok):
    grok.prompt("The user sent a message while you were working:\n<user_query>\nUse pence.\n</user_query>")
    grok.say("Half a ")
    grok.add("agent_thought_chunk", content={"type": "text", "text": "Private."})
    grok.say("sentence.")
    with grok.path.open("ab") as file:
        file.write(b'{"damaged\n{"still being wri')

    assert events_in(SESSIONS, grok.path) == [
        Prompt("Add VAT."),
        Prompt("Use pence.", kind="queued"),
        Reply("Half a sentence."),
        Skipped(1),
    ]


def test_a_rewind_counts_only_typed_prompts(grok):
    grok.prompt("Second.", promptIndex=1)
    grok.prompt("A task has finished.", promptIndex=2, hideFromScrollback=True)
    grok.prompt("Third.", promptIndex=3)
    grok.add("rewind_marker", target_prompt_index=1)

    assert events_in(SESSIONS, grok.path, Rewind) == [Rewind(2)]


def test_a_plan_is_handed_on_and_its_file_is_no_edit(grok):
    def use(tool, given, result):
        grok.add("tool_call", toolCallId="1", title=tool, rawInput=given)
        grok.add("tool_call_update", toolCallId="1", status="completed", rawOutput=result)

    grok.add("current_mode_update", currentModeId="plan")
    assert launch.was_read_only(grok.session)
    use("write", {"file_path": str(grok.folder / "plan.md")}, {})
    use("use_tool", {"command": ["not", "text"]}, "any shape at all")
    use("exit_plan_mode", {}, {"PlanReady": {"plan_content": "1. Add the rate."}})
    grok.add("current_mode_update", currentModeId="default")

    assert events_in(SESSIONS, grok.path, Plan, Edit, Skipped) == [Plan("1. Add the rate.")]
    assert not launch.was_read_only(grok.session)


def test_a_retry_that_got_through_is_no_failure(grok):
    grok.add("retry_state", type="retrying", reason="Too many requests.")
    grok.add("tool_call", toolCallId="1", title="run_terminal_command", rawInput={"command": "make"})

    assert events_in(SESSIONS, grok.path)[1:] == [cut_off("run_terminal_command", "make")]


def test_each_calls_output_can_be_asked_for(grok):
    for tool, given, shown in [
        ("run_terminal_command", {"command": "cat api/.env"}, "A=1"),
        ("read_file", {"target_file": "api/.env"}, "1→B=2"),
        ("read_file", {"target_file": "cart.py"}, "1→C=3"),
    ]:
        grok.add("tool_call", toolCallId="1", title=tool, rawInput=given)
        content = [{"type": "content", "content": {"text": shown}}]
        grok.add("tool_call_update", toolCallId="1", status="completed", content=content)

    assert outputs_in(SESSIONS, grok.path) == ["A=1", "1→B=2", "1→C=3"]


def test_the_latest_session_is_neither_a_subagents_nor_another_projects(new_session, tmp_path_factory):
    os.utime(new_session("older").path, (1, 1))
    new_session("ours")
    child = new_session("child", session_kind="subagent")
    new_session("elsewhere", str(tmp_path_factory.mktemp("elsewhere")))

    found = SESSIONS.find_sessions(str(Path.home() / ".grok"), os.getcwd())

    assert [session.id for session in found] == ["ours", "older"]
    with pytest.raises(UserError, match="subagent"):
        SESSIONS.session_at(str(child.folder))


def test_working_folder_is_the_one_in_the_summary(new_session):
    assert SESSIONS.working_folder(new_session(info={"cwd": "/trees/vat"}).session) == "/trees/vat"


@pytest.mark.parametrize("order", [1, -1])
def test_background_subagent_reports_whether_it_ends_before_or_after_its_call(grok, order):
    started = [{"type": "content", "content": {"text": "Subagent started in background.\nsubagent_id: s1\n"}}]
    updates = {
        "tool_call_update": {"toolCallId": "1", "content": started},
        "subagent_finished": {"subagent_id": "s1", "output": "Three files."},
    }
    grok.add("tool_call", toolCallId="1", title="spawn_subagent", rawInput={"prompt": "Count the files."})
    for kind, fields in list(updates.items())[::order]:
        grok.add(kind, status="completed", **fields)

    assert [(call.outcome, call.job, call.output) for call in events_in(SESSIONS, grok.path, Call)] == [
        ("running", "Count the files.", ""),
        ("ok", "Count the files.", "Three files."),
    ]
