import os
from pathlib import Path

import pytest

from changeover.agents.engine.hook_events import REQUEST_HEADING
from changeover.agents.engine.launching import LAUNCH_LINE
from changeover.core.errors import UserError
from changeover.core.tasks import Leg
from changeover.handoff.earlier import unpack
from changeover.handoff.outline import FIRST_LINE
from changeover.handoff.reminder import users_words

TASK = "Add VAT.\n\n```py\nTOTAL = 1\n```\nNever rename TOTAL."
WORK = (
    "1. Add rates",
    "Test the rates",
    "created rates.py",
    "pip install vat",
    "It needs Python 2",
    "E boom",
)


def said(text):
    return [quote.text for quote in unpack(text).quotes if quote.voice == "user"]


def first_leg(session):
    session.prompt(TASK)
    session.answer("Rounding?", "Half even")
    session.plan("1. Add rates")
    session.todos([("Test the rates", "pending")])
    session.edit("rates.py", created=True)
    session.command("pip install vat", "ERROR: no such package", exit_code=1)
    session.say("It needs Python 2.")
    session.command("./try", "E boom", exit_code=1)
    session.command("ls", "rates.py")
    for remark in ("One test fails.", "Looking.", "Still looking."):
        session.say(remark)
    session.refusal()


def launch(session, handoff, held=None):
    session.prompt(LAUNCH_LINE)
    session.context(handoff + (f"\n{REQUEST_HEADING}\n{held}" if held else ""))


@pytest.fixture
def refused(project):
    with project.session() as session:
        first_leg(session)
    project.write("rates.py", "")
    return session.session


def test_a_leg_with_no_request_finishes_the_one_that_was_open(project, refused):
    delivered = project.handoff().prompt
    with project.session("codex") as session:
        launch(session, delivered)
        session.reply("VAT is in.")
    prompt = project.handoff().prompt
    assert said(prompt) == [TASK, "Half even"]
    assert "Request 1 (finished)" in prompt
    assert prompt.count(FIRST_LINE) == 1


def test_saying_ready_reopens_nothing_and_replaces_no_last_words(project):
    with project.session() as session:
        session.prompt("Which rate?")
        session.reply("Twenty percent.")
    with project.session("codex") as session:
        launch(session, "")
        session.reply("Ready.")
    handoff = project.handoff()
    assert handoff.open_requests == []
    assert handoff.as_conversation().exchanges[0][1] == "Twenty percent."


def test_a_held_request_is_stored_but_left_out_of_the_delivery(project, refused):
    handoff = project.handoff(request="Now add tests.")
    assert "Request 2 (OPEN):\n```user\nNow add tests." in handoff.prompt
    assert "Now add tests." not in handoff.for_delivery(None)
    assert "new request follows" in handoff.for_delivery(None)


@pytest.mark.parametrize("recorded", ["Now add tests.", None])
def test_a_held_request_that_is_refused_and_carried_on_appears_once(project, refused, recorded):
    delivered = project.handoff(request="Now add tests.").for_delivery(None)
    with project.session("codex", request=recorded) as session:
        launch(session, delivered, held="Now add tests.")
        session.refusal()
    project.legs.append(Leg(model="gone", started_at=project.legs[-1].started_at + 99, request=recorded))
    prompt = project.handoff(request="Now add tests.").prompt
    assert said(prompt) == [TASK, "Half even", "Now add tests."]
    assert "A launch of gone left no transcript." in prompt


def test_a_first_prompt_that_we_passed_on_appears_once(project):
    with project.session(request="Add VAT.") as session:
        session.prompt("Add VAT.")
        session.reply("Done.")
    assert said(project.handoff().prompt) == ["Add VAT."]


def test_a_return_tells_only_what_happened_since_and_legs_merge_in_order(project):
    with project.session() as claude:
        claude.prompt("One.")
        claude.edit("first.py")
        claude.reply("Done.")
        with project.session("codex", request="Two.") as codex:
            launch(codex, "")
            codex.edit("second.py")
            codex.reply("Done.")
        claude.log.file.flush()
        since = project.handoff(request="Three.").for_delivery(claude.session)
        project.resume(claude, request="Three.")
        launch(claude, since, held="Three.")
    assert said(since) == ["Two."]
    assert "second.py" in since
    assert "first.py" not in since
    assert said(project.handoff().prompt) == ["One.", "Two.", "Three."]


def test_legs_that_are_gone_are_read_back_from_their_handoffs(project, refused):
    for agent in ("codex", "claude", "codex"):
        delivered = project.handoff().prompt
        os.remove(project.legs[-1].session.path)
        with project.session(agent) as session:
            launch(session, delivered)
            session.refusal()
    prompt = project.handoff().prompt
    assert said(prompt) == [TASK, "Half even"]
    assert [prompt.count(fact) for fact in (FIRST_LINE, "(OPEN)", *WORK)] == [1] * 8
    assert "is missing" in prompt


@pytest.mark.parametrize(
    ("paste", "own"),
    [
        ("{}", []),
        ("{}\nUse Rust.", ["Use Rust."]),
        ("Read:\n````\n{}````\nGo.", ["Read:\n````\n\n````\nGo."]),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_pasted_handoff_is_read_back_with_the_words_around_it(project, refused, paste, own, newline):
    pasted = paste.format(project.handoff().prompt).replace("\n", newline)
    with project.session("codex") as session:
        session.prompt(pasted)
    del project.legs[0]
    prompt = project.handoff().prompt
    assert said(prompt) == [TASK, "Half even", *own]
    assert [prompt.count(fact) for fact in (FIRST_LINE, *WORK)] == [1] * 7


def test_a_prompt_that_only_mentions_a_handoff_stays_whole(project):
    text = f"Why does it print {FIRST_LINE}\nhere?\n```py\nprint(x)\n```"
    with project.session() as session:
        session.prompt(text)
    assert said(project.handoff().prompt) == [text]


def test_context_that_came_with_a_handoff_is_not_the_users_words(project, refused):
    delivered = project.handoff().prompt
    with project.session("codex") as session:
        launch(session, f"{delivered}\nThe project's memory: be brief.")
    assert said(project.handoff().prompt) == [TASK, "Half even"]


def test_a_handoff_in_tool_output_is_not_taken_for_one(project, refused):
    other = project.handoff().prompt
    with project.session() as session:
        session.prompt("Read the file.")
        session.command("cat handoff.md", other)
        session.command("./show", other, exit_code=1)
    del project.legs[0]
    assert said(project.handoff().prompt) == ["Read the file."]


def test_an_empty_transcript_is_mentioned_but_one_that_is_not_understood_is_an_error(project, refused):
    with project.session("codex") as session:
        pass
    assert "is empty" in project.handoff().prompt
    Path(session.session.path).write_text('{"kind": "new format"}\n', encoding="utf-8")
    with pytest.raises(UserError, match="reads as a conversation"):
        project.handoff()


def test_the_reminder_holds_the_users_words_from_every_leg_within_its_budget(project):
    assert users_words(project.workspace, project.task) is None
    with project.session() as session:
        first_leg(session)
    with project.session("codex") as session:
        for number in range(200):
            session.prompt(f"Step {number}: " + "tidy the cart " * 9)
            session.reply("Done.")
    reminder = users_words(project.workspace, project.task)
    assert TASK in reminder
    assert "Step 199" in reminder
    assert len(reminder.encode()) <= 6000
