import json
import shutil
import sys
from importlib import import_module
from pathlib import Path

import pytest

from benchmarks.sessions import path_in, session_id, write_session
from changeover.agents.codex.transcript import SESSIONS
from changeover.core.errors import UserError
from changeover.core.events import (
    Call,
    Edit,
    Goal,
    Image,
    Plan,
    Procedure,
    Prompt,
    Reply,
    Rewind,
    Skipped,
    Summary,
    Todo,
    Todos,
    TurnEnd,
)
from tests.support.transcripts import (
    CUT_OFF_CALLS,
    FIXTURES,
    CallWith,
    cut_off,
    events_in,
    events_of,
    failed,
    passed,
)

RECORDINGS = FIXTURES / "codex"
PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n@@\n+*** Add File: quoted\n*** End Patch"
MOVED = [Edit("/home/dev/shop/a.py", "deleted"), Edit("/home/dev/shop/b.py", "created")]
APPLIED = json.dumps({"output": "Success.", "metadata": {"exit_code": 0}})


@pytest.fixture
def codex(tmp_path):
    with write_session("codex", path_in(tmp_path, "codex")) as session:
        yield session


def told(codex, *kinds):
    return events_of(SESSIONS, codex, *kinds)


def test_recording_gives_each_prompt_and_how_its_turn_ended():
    events = events_in(
        SESSIONS, RECORDINGS / "0.177.4-interactive.jsonl", Prompt, TurnEnd, CUT_OFF_CALLS, Summary
    )

    assert [event.outcome if isinstance(event, TurnEnd) else event for event in events] == [
        Prompt("Add a discount argument to total() in cart.py. Do not add dependencies."),
        "answered",
        Prompt("Have a subagent review the change."),
        "answered",
        Prompt("Create the marker file."),
        "answered",
        Prompt("Run the slow suite."),
        cut_off("exec", "sleep 8"),
        "interrupted",
        Summary("Mock side answer."),
        Prompt("What is left to do?"),
        "answered",
        Prompt("Now add coupon codes."),
        "failed",
    ]


def test_recording_with_and_without_events_gives_each_message_once():
    assert events_in(SESSIONS, RECORDINGS / "0.177.4-foreign-resumed.jsonl", Prompt, Reply) == [
        Prompt("MK_user3"),
        Reply("MK_asst3"),
        Prompt("go"),
        Reply("hi"),
    ]


def test_oldest_format_has_no_envelope(tmp_path):
    def message(role, text):
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    records = [
        {"id": "old", "timestamp": "2025-08-01T00:00:00Z", "instructions": None},
        {"record_type": "state"},
        message("user", f"<environment_context>\n<cwd>{tmp_path}</cwd>\n</environment_context>"),
        message("user", "Go."),
        message("assistant", "Done."),
    ]
    path = path_in(tmp_path, "codex")
    path.parent.mkdir(parents=True)
    path.write_text("\n".join(map(json.dumps, records)), encoding="utf-8")

    assert events_in(SESSIONS, path) == [Prompt("Go."), Reply("Done."), TurnEnd("answered")]
    assert [session.id for session in SESSIONS.find_sessions(str(tmp_path), str(tmp_path))] == ["old"]


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("# AGENTS.md instructions for /shop\n\nBe brief.", None),
        ('<hook_prompt hook_run_id="stop:1">Go on.</hook_prompt>', None),
        ("<turn_aborted>The user interrupted.</turn_aborted>", None),
        (
            "# Context from my IDE setup:\n\n## Open tabs:\n- a\n\n## My request for Codex:\nFix it.\n",
            "Fix it.",
        ),
        ("<div>Centre this</div>", "<div>Centre this</div>"),
    ],
)
def test_only_typed_text_is_a_prompt(codex, text, typed):
    codex.message("user", text)

    assert told(codex) == ([Prompt(typed)] if typed else [])


@pytest.mark.parametrize(
    "printed",
    ["boom", "boom\n" * 999, "x" * 9999, "C:\\new\\now " * 999, '"metadata":{"exit_code":0}}\n' * 99],
    ids=["short", "long", "one line", "backslashes", "like an ending"],
)
@pytest.mark.parametrize(
    "form",
    [
        lambda text: json.dumps({"output": text, "metadata": {"exit_code": 2}}),
        lambda text: json.dumps({"output": text, "metadata": {"exit_code": 2}}, separators=(",", ":")),
        "Exit code: 2\nWall time: 0.1 seconds\nOutput:\n{}".format,
        "Chunk ID: 1\nProcess exited with code 2\nOriginal token count: 1\nOutput:\n{}".format,
        lambda text: f"Chunk ID: 1\nCommand: {'make ' * 99}\nProcess exited with code 2\nOutput:\n{text}",
    ],
)
def test_failure_is_read_from_each_form_of_output(codex, form, printed):
    codex.result(codex.call("shell", command=["bash", "-lc", "make test"]), form(printed))

    assert told(codex) == [failed("make test", 2, printed)]


def test_long_command_ends_in_a_later_poll(codex):
    codex.result(codex.call("exec_command", cmd="make"), "Process running with session ID 7\nOutput:\n")
    codex.result(codex.call("write_stdin", session_id=7), "Process exited with code 1\nOutput:\nboom")

    assert told(codex) == [CallWith(subject="make", outcome="running"), failed("make", 1, "boom")]


def test_reported_command_is_not_told_again_by_its_output(codex):
    call_id = codex.call("exec_command", cmd="make")
    codex.item("CommandExecution", id=call_id, command=["sh", "-c", "make"], exit_code=0)
    codex.result(call_id, "Process exited with code 0\nOutput:\n")

    assert told(codex) == [passed("make", exit_code=0)]


def test_script_with_no_reports_is_read_for_its_commands_and_patches(codex):
    codex.printed(codex.cut_off("make"), {"exit_code": 1, "output": "boom"})
    codex.printed(codex.script(f"const patch = `{PATCH}`; await tools.apply_patch(patch);"))

    assert told(codex) == [failed("make", 1, "boom"), *MOVED]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("apply_patch", {"input": PATCH}),
        ("shell", {"command": ["apply_patch", PATCH]}),
        ("shell", {"command": ["bash", "-lc", f"applypatch <<'EOF'\n{PATCH}\nEOF"]}),
        ("exec_command", {"cmd": f"cd shop && apply_patch <<EOF\n{PATCH}\nEOF", "workdir": "/home/dev"}),
    ],
)
def test_patch_counts_in_each_form_unless_it_failed(codex, name, arguments):
    codex.result(codex.call(name, **arguments), "apply_patch verification failed: no such file")
    codex.result(codex.call(name, **arguments), APPLIED)

    assert told(codex) == MOVED


@pytest.mark.parametrize(
    "script",
    [
        r"""tools.update_plan({"plan": [{"step": "It's \ud83d\ude00", "status": "in_progress"}]})""",
        r"""tools.update_plan({plan: [{status: 'in_progress', step: 'It\'s \u{1f600}'},]})""",
        "// don't skip\nconst plan = [{step: `It's 😀`, status: `in_progress`}]; tools.update_plan({plan})",
    ],
)
def test_todos_are_read_from_javascript(codex, script):
    codex.printed(codex.script(script))

    assert told(codex) == [Todos((Todo("It's 😀", "in_progress"),))]


def test_plan_is_not_approved_by_asking_for_changes(codex):
    codex.prompt("Plan it.")
    codex.message("assistant", "Here.\n<proposed_plan>\nUse floats\n</proposed_plan>")
    codex.event("task_complete")
    codex.prompt("No floats.")

    assert told(codex, Plan, Reply) == [Reply("Here."), Plan("Use floats", approved=False)]


def test_rollback_counts_a_steer_as_one_of_its_turns(codex):
    codex.prompt("Kept.")
    codex.reply("ok")
    codex.prompt("Taken back.")
    codex.queued("With it.")
    codex.rewind(2)

    assert told(codex, Rewind) == [Rewind(1)]


def test_rewound_thread_goes_on_in_a_new_file(tmp_path):
    first = path_in(tmp_path, "codex", seed=1)
    with write_session("codex", first, str(tmp_path), seed=1) as session:
        session.prompt("Kept.")
        base = {"thread_id": session.id, "end_ordinal_exclusive": session.ordinal}
        session.prompt("Taken back.")
    second = first.parent.with_name("03") / f"{first.stem}_{session_id(2)}.jsonl"
    with write_session("codex", second, str(tmp_path), seed=1, history_base=base) as session:
        session.prompt("Instead.")

    assert events_in(SESSIONS, second) == [Prompt("Kept."), Prompt("Instead.")]
    assert SESSIONS.session_by_id(str(tmp_path), session.id).path == str(second)
    assert [found.path for found in SESSIONS.find_sessions(str(tmp_path), str(tmp_path))] == [str(second)]

    first.unlink()
    assert events_in(SESSIONS, second) == [Prompt("Instead."), Skipped(1)]


def test_old_error_event_fails_the_turn(codex):
    codex.prompt("Go.")
    codex.event("error", message="You've hit your usage limit.")
    codex.event("task_complete")

    assert told(codex, TurnEnd) == [TurnEnd("failed", "You've hit your usage limit.")]


def test_subagents_edits_count(codex, tmp_path):
    with write_session(
        "codex", path_in(tmp_path, "codex", seed=1), seed=1, thread_source="subagent"
    ) as child:
        child.prompt("Its task.")
        child.edit("own.py")
    codex.item("SubAgentActivity", agent_thread_id=child.id)

    assert told(codex) == [Edit("/home/dev/shop/own.py")]


def test_subagents_rollout_is_refused_and_never_found(tmp_path):
    path = path_in(tmp_path, "codex")
    path.parent.mkdir(parents=True)
    shutil.copy(RECORDINGS / "0.177.4-subagent.jsonl", path)

    assert list(SESSIONS.find_sessions(str(tmp_path), "/home/dev/shop")) == []
    with pytest.raises(UserError, match=r"subagent.*--session 01a2d752"):
        SESSIONS.session_at(str(path))


@pytest.mark.parametrize("folder", ["sessions/2027/01/02", "archived_sessions"])
@pytest.mark.parametrize("suffix", ["", ".zst"])
def test_an_archived_or_compressed_rollout_reads_like_any_other(tmp_path, folder, suffix):
    zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    fixture = Path(__file__).parents[2] / "fixtures/codex/0.177.4-interactive.jsonl"
    plain = SESSIONS.session_at(str(fixture))
    path = tmp_path / folder / f"rollout-2027-01-02T16-54-27-{plain.id}.jsonl{suffix}"
    path.parent.mkdir(parents=True)
    path.write_bytes(zstd.compress(fixture.read_bytes()) if suffix else fixture.read_bytes())
    (path.parent / "rollout-damaged.jsonl.zst").write_bytes(b"\x28\xb5\x2f\xfd")

    (found,) = SESSIONS.find_sessions(str(tmp_path), SESSIONS.working_folder(plain))

    assert found == SESSIONS.session_by_id(str(tmp_path), plain.id)
    assert list(map(type, SESSIONS.read_events(found))) == list(map(type, SESSIONS.read_events(plain)))


def test_recording_gives_a_subagents_job_and_report():
    recording = RECORDINGS / "0.177.4-interactive.jsonl"
    launch, end = events_in(SESSIONS, recording, (CallWith(kind="subagent"),))

    assert (launch.outcome, launch.job) == ("running", "Review cart.py for rounding errors.")
    assert (end.outcome, end.output) == ("ok", "Mock side answer.")


def test_report_that_was_never_delivered_is_read_from_the_subagents_file(codex, tmp_path):
    with write_session("codex", path_in(tmp_path, "codex", seed=1), seed=1) as child:
        child.prompt("Its task.")
        child.reply("Two bugs.")
    subagent = {"agent_thread_id": child.id, "agent_path": "/root/review"}
    codex.item(
        "SubAgentActivity", id=codex.call("spawn_agent", task_name="review"), kind="started", **subagent
    )
    codex.item("SubAgentActivity", kind="completed", **subagent)

    assert told(codex, Call)[-1] == CallWith(subject="review", outcome="ok", output="Two bugs.")


def test_image_and_skill_follow_their_prompt(codex):
    parts = [{"image_url": "data:image/png;base64,AAAA"}, {"text": "Use $tidy."}]
    codex.record("response_item", type="message", role="user", content=parts)
    codex.item("UserMessage", content=parts[1:])
    codex.message("user", "<skill>\n<name>tidy</name>\n<path>/SKILL.md</path>\nSort the imports.\n</skill>")

    prompt, image, skill = told(codex, Prompt, Image, Procedure)
    assert (prompt, image.url) == (Prompt("Use $tidy."), "data:image/png;base64,AAAA")
    assert skill == Procedure("tidy", "Sort the imports.")


def test_goal_is_one_request_until_it_is_cleared(codex):
    for _ in range(2):
        codex.event("thread_goal_updated", goal={"objective": "Tests pass.", "status": "active"})
    cleared = '<codex_internal_context source="user_goal">\nUser cleared the goal.\n</codex_internal_context>'
    codex.message("user", cleared, "user.goal")

    assert told(codex) == [Prompt("/goal Tests pass."), Goal("Tests pass."), Goal(None)]


def test_plans_explanation_is_kept_from_a_call_and_from_a_script(codex):
    codex.result(codex.call("update_plan", explanation="Floats drift.", plan=[{"step": "a"}]), "Plan updated")
    codex.printed(codex.script('tools.update_plan({explanation: "Use pence.", plan: [{step: "b"}]})'))

    assert [todos.explanation for todos in told(codex, Todos)] == ["Floats drift.", "Use pence."]


def test_script_is_told_only_if_nothing_else_tells_what_it_did(codex):
    codex.command("make", "built")
    codex.printed(codex.script("await tools.view_image({path: 'a.png'})"))

    assert told(codex, Call) == [passed("make", output="built"), CallWith(tool="exec", outcome="ok")]
