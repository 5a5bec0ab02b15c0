from pathlib import Path

import pytest

from benchmarks.sessions import write_session
from changeover.agents.claude.transcript import SESSIONS
from changeover.core.errors import UserError
from changeover.core.events import (
    Call,
    Carried,
    Edit,
    Folder,
    Goal,
    Image,
    Mention,
    Plan,
    Procedure,
    Prompt,
    Rewind,
    Skipped,
    Summary,
    Todo,
    Todos,
    TurnEnd,
)
from tests.support.transcripts import (
    CUT_OFF_CALLS,
    FINISHED_COMMANDS,
    FIXTURES,
    CallWith,
    cut_off,
    events_in,
    events_of,
    failed,
    passed,
)

RECORDING = FIXTURES / "claude" / "2.1.358-interactive.jsonl"
REJECTION = "The user doesn't want to proceed with this tool use."


@pytest.fixture
def claude(tmp_path):
    with write_session("claude", tmp_path / "session.jsonl") as session:
        yield session


def told(claude, *kinds):
    return events_of(SESSIONS, claude, *kinds)


def test_recording_gives_the_users_words_and_the_rewind():
    assert events_in(SESSIONS, RECORDING, Prompt, Rewind) == [
        Prompt("Fix the off-by-one in cart.py. Never change the public API."),
        Prompt("Plan the discount feature."),
        Prompt("Write the plan down."),
        Prompt("Start on step 1."),
        Prompt("Also make codes case-insensitive.", kind="queued"),
        Prompt("Use floats for prices."),
        Rewind(1),
        Prompt("Keep integer cents."),
        Prompt("Run the slow suite."),
        Prompt("Skip it and finish the discount codes."),
    ]


def test_recording_gives_the_work():
    assert events_in(SESSIONS, RECORDING, Edit, Plan, CUT_OFF_CALLS) == [
        Edit("/home/dev/shop/test_cart.py", "created"),
        Edit("/home/dev/shop/cart.py"),
        Plan("# Discount codes\n\n1. Add apply_discount().\n2. Test SAVE10.\n"),
        cut_off("Bash", 'python3 -c "import time; time.sleep(30)"'),
    ]
    assert [end.outcome for end in events_in(SESSIONS, RECORDING, TurnEnd)[-2:]] == [
        "interrupted",
        "failed",
    ]


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        (
            "<command-message>ship</command-message>\n<command-name>/ship</command-name>\n"
            "<command-args>to prod</command-args>",
            "/ship to prod",
        ),
        ("<command-name>/model</command-name>\n<command-args>opus</command-args>", None),
        ("<local-command-stdout>Set model</local-command-stdout>", None),
        ("<bash-input>ls</bash-input>", None),
        ("<task-notification>done</task-notification>", None),
        ('<teammate-message teammate_id="a">hi</teammate-message>', None),
        ("<system-reminder>a</system-reminder>\nFix it.\n<system-reminder>b</system-reminder>", "Fix it."),
        (
            "Why is <system-reminder>a</system-reminder> here?",
            "Why is <system-reminder>a</system-reminder> here?",
        ),
        ("<div>Centre this</div>", "<div>Centre this</div>"),
        ('See\n\n<pasted_content id="a1">\nlog\n</pasted_content id="a1">\n\nplease', "See\nlog\nplease"),
        (
            [{"type": "text", "text": "<ide_selection>x</ide_selection>"}, {"type": "text", "text": "Fix."}],
            "Fix.",
        ),
        ([{"type": "image", "source": {"data": "AAAA"}}, {"type": "text", "text": "Like so."}], "Like so."),
    ],
)
def test_only_typed_text_is_a_prompt(claude, content, typed):
    claude.user(content)

    assert told(claude, Prompt) == ([Prompt(typed)] if typed else [])


def test_prompt_blocked_by_a_hook_is_left_out(claude):
    claude.user("Blocked in 2.1.22.")
    claude.user("Operation stopped by hook: no")
    claude.operate("enqueue", "Blocked in 2.1.358.")
    claude.operate("dequeue")
    claude.prompt("Allowed.")

    assert told(claude) == [Prompt("Allowed.")]


def test_queued_prompts_of_old_releases_are_told_once(claude):
    claude.prompt("Start.")
    claude.operate("enqueue", "<task-notification>done</task-notification>")
    claude.operate("enqueue", "Mid-turn.")
    claude.operate("remove")
    claude.operate("remove")
    claude.operate("enqueue", "Taken back.")
    claude.operate("popAll", "Taken back.")
    claude.operate("enqueue", "Next turn.")
    claude.reply("Done.")
    claude.operate("dequeue")
    claude.prompt("Next turn.")

    assert told(claude, Prompt) == [
        Prompt("Start."),
        Prompt("Mid-turn.", kind="queued"),
        Prompt("Next turn."),
    ]


def test_prompt_still_queued_is_kept_in_its_place(claude):
    claude.prompt("Start.")
    claude.operate("enqueue", "Before the exit.")
    claude.prompt("After the resume.")
    claude.operate("enqueue", "/compact")
    claude.operate("enqueue", "At the end.")
    claude.refusal()

    texts = [prompt.text for prompt in told(claude, Prompt)]
    assert texts == ["Start.", "Before the exit.", "After the resume.", "At the end."]


def test_feedback_on_a_rejected_tool_or_plan_is_the_users(claude):
    feedback = f"{REJECTION} To tell you how to proceed, the user said:\nUse pnpm."
    claude.result(claude.call("Bash", command="npm i"), feedback, failed=True)
    claude.result(claude.call("ExitPlanMode", plan="Use npm"), feedback, failed=True)

    assert told(claude) == [
        CallWith(subject="npm i", outcome="declined"),
        Prompt("Use pnpm.", kind="answer", question="Allow Bash npm i?"),
        Plan("Use npm", approved=False),
        Prompt("Use pnpm.", kind="answer", question="Go ahead with the plan?"),
    ]


@pytest.mark.parametrize("parent", [None, "not-in-the-file"])
def test_broken_chain_rewinds_nothing(claude, parent):
    for text in "abc":
        claude.parent = parent
        claude.prompt(text)
        claude.reply("ok")

    assert told(claude, Prompt, Rewind) == [Prompt("a"), Prompt("b"), Prompt("c")]


def test_first_prompt_can_be_rewound(claude):
    for text in "ab":
        claude.user(text, parentUuid=None, origin={"kind": "human"}, turnPosition={"turnIndex": 1})

    assert told(claude) == [Prompt("a"), Rewind(1), Prompt("b")]


def test_records_repeated_by_a_resume_count_once(claude):
    claude.prompt("Go.")
    claude.command("make")
    once = told(claude)
    claude.log.file.write(Path(claude.log.file.name).read_bytes())

    assert told(claude) == once


def test_fork_reaches_back_past_its_compaction(claude, tmp_path):
    claude.prompt("Never rename TOTAL.")
    claude.compaction(
        "So far.\n\nIf you need specific details from before compaction, "
        "read the full transcript at: /elsewhere/session.jsonl"
    )
    claude.prompt("Only in the original.")
    claude.log.file.flush()
    copied = (tmp_path / "session.jsonl").read_bytes().splitlines(keepends=True)[-4:-2]
    with write_session("claude", tmp_path / "fork.jsonl", seed=1) as fork:
        fork.log.file.writelines(copied)
        fork.prompt("In the fork.")

        assert told(fork) == [Prompt("Never rename TOTAL."), Summary("So far."), Prompt("In the fork.")]


def test_task_list_follows_updates_and_deletes(claude):
    for number, subject in enumerate("abc", 1):
        claude.result(claude.call("TaskCreate", subject=subject), f"Task #{number} created successfully")
    claude.result(claude.call("TaskUpdate", taskId="1", status="completed"), "Updated")
    claude.result(claude.call("TaskUpdate", taskId="2", status="deleted"), "Updated")
    claude.result(claude.call("TaskUpdate", taskId="3", subject="d"), "Updated")

    assert told(claude)[-1] == Todos((Todo("a", "completed"), Todo("d", "pending")))


def test_failed_edits_and_plan_files_are_not_changes(claude):
    claude.result(claude.call("Edit", file_path="/a.py"), "String not found", failed=True)
    claude.result(claude.call("Write", file_path="/home/dev/.claude/plans/p.md", content="The plan"), "ok")
    claude.result(claude.call("NotebookEdit", notebook_path="b.ipynb"), "ok")
    claude.call("ExitPlanMode")

    assert told(claude) == [Edit("/home/dev/shop/b.ipynb"), Plan("The plan", approved=False)]


def test_parallel_results_join_their_own_calls(claude):
    first, second = claude.call("Bash", command="lint"), claude.call("Bash", command="test")
    claude.result(second, "Exit code 3\nboom", failed=True)
    claude.result(first, "fine")

    assert told(claude) == [failed("test", 3, "boom"), passed("lint")]


def test_subagents_give_their_edits_and_nothing_else(claude, tmp_path):
    claude.prompt("Delegate.")
    claude.user("An inline subagent's task.", isSidechain=True)
    call = {"type": "tool_use", "id": "1", "name": "Edit", "input": {"file_path": "/inline.py"}}
    claude.assistant(call, None, isSidechain=True)
    claude.user([{"type": "tool_result", "tool_use_id": "1"}], isSidechain=True)
    with write_session("claude", tmp_path / "session/subagents/agent-a1.jsonl", seed=1) as subagent:
        subagent.prompt("Its task.")
        subagent.edit("own.py")

    assert told(claude) == [Prompt("Delegate."), Edit("/inline.py"), Edit("/home/dev/shop/own.py")]


def test_subagents_own_file_is_refused(claude):
    claude.user("Its task.", isSidechain=True, agentId="a1")

    with pytest.raises(UserError, match=f"subagent.*--session {claude.id}"):
        told(claude)


def test_attached_handoff_is_carried(claude):
    claude.prompt("[Changeover] Read @handoff.md")
    for text in ("[Changeover] The handoff", "Some other file"):
        claude.attach(type="file", content={"type": "text", "file": {"content": text}})

    assert told(claude, Carried) == [Carried("[Changeover] The handoff")]


@pytest.mark.parametrize(("text", "ends"), [("It works.", [TurnEnd("answered")]), ("Now the tests:", [])])
def test_old_reply_with_no_stop_reason_ends_its_turn(claude, text, ends):
    claude.user("Go.")
    claude.assistant({"type": "text", "text": text}, None)

    assert told(claude, TurnEnd) == ends


def test_a_command_that_was_dropped_for_its_siblings_error_did_not_fail(claude):
    claude.prompt("Check it.")
    first, second = claude.call("Bash", command="ruff check"), claude.call("Bash", command="pytest")
    claude.result(first, "Exit code 1\nE501", failed=True)
    claude.result(second, "<tool_use_error>Sibling tool call errored</tool_use_error>", failed=True)

    assert told(claude, FINISHED_COMMANDS, CUT_OFF_CALLS) == [failed("ruff check", 1, "E501")]


def test_a_message_of_an_unknown_type_is_counted_and_not_passed_over(claude):
    claude.log.write({"type": "human", "uuid": "1", "message": {"role": "user", "content": "Add VAT."}})
    assert told(claude) == [Skipped(1)]


def test_recording_gives_a_subagents_job_and_its_later_report():
    launch, end = events_in(SESSIONS, RECORDING, (CallWith(kind="subagent"),))

    assert (launch.outcome, launch.job) == ("running", "List the files that call total().")
    assert (end.outcome, end.output) == ("ok", "Only test_cart.py calls total().")


def test_recording_gives_the_folders_it_worked_in():
    assert events_in(SESSIONS, RECORDING, Folder) == [
        Folder("/home/dev/shop"),
        Folder("/home/dev/shop/src"),
    ]


def test_subagent_that_never_reports_is_cut_off_but_a_server_runs_on(claude):
    claude.result(claude.call("Agent", description="Audit"), "Launched", {"isAsync": True, "agentId": "a1"})
    server = claude.call("Bash", command="npm start", run_in_background=True)
    claude.result(server, "Running", {"backgroundTaskId": "b1"})

    assert [(call.subject, call.outcome) for call in told(claude, Call)] == [
        ("Audit", "running"),
        ("npm start", "running"),
        ("Audit", "cut_off"),
    ]


def test_background_command_ends_in_its_notification_once(claude):
    claude.result(claude.call("Bash", command="make"), "Moved", {"backgroundTaskId": "b1"})
    notice = (
        "<task-notification><task-id>b1</task-id><status>failed</status>"
        "<summary>Failed with exit code 2</summary></task-notification>"
    )
    claude.operate("enqueue", notice)
    claude.user(notice, origin={"kind": "task-notification"})

    assert told(claude) == [CallWith(outcome="running"), failed("make", 2, "Failed with exit code 2")]


def test_text_of_a_slash_command_and_of_a_skill_is_a_procedure(claude):
    claude.user("<command-message>ship</command-message>\n<command-name>/ship</command-name>")
    claude.user([{"type": "text", "text": "Tag the release."}], isMeta=True)
    claude.result(claude.call("Skill", skill="tidy"), "Launching skill: tidy")
    claude.user([{"type": "text", "text": "Sort the imports."}], isMeta=True)
    claude.user("Some other context.", isMeta=True)

    assert told(claude, Procedure) == [
        Procedure("ship", "Tag the release."),
        Procedure("tidy", "Sort the imports."),
    ]


def test_prompt_brings_its_images_and_files_but_a_compaction_does_not(claude):
    claude.user([{"type": "image", "source": {"media_type": "image/gif", "data": "AAAA"}}])
    claude.attach(type="file", filename="/shop/notes.txt")
    claude.compaction("So far.")
    claude.attach(type="file", filename="/shop/cart.py")

    prompt, image, mention = told(claude, Prompt, Image, Mention)
    assert (prompt.text, image.url) == ("[Image]", "data:image/gif;base64,AAAA")
    assert mention == Mention("/shop/notes.txt")


def test_goal_is_a_request_until_it_is_met(claude):
    claude.attach(type="goal_status", met=False, sentinel=True, condition="Tests pass.")
    claude.user("<command-name>/goal</command-name>\n<command-args>Tests pass.</command-args>")
    claude.user("A session-scoped Stop hook is now active.", isMeta=True)
    claude.attach(type="goal_status", met=True, condition="Tests pass.")

    assert told(claude) == [Goal("Tests pass."), Prompt("/goal Tests pass."), Goal(None)]


def test_message_from_a_chat_app_is_a_prompt_that_names_its_source(claude):
    message = '<channel source="telegram" chat_id="1">\nAdd VAT.\n</channel>'
    claude.user(message, isMeta=True, origin={"kind": "channel"})

    assert told(claude) == [Prompt("(Through telegram) Add VAT.")]
