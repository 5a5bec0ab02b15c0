"""Which requests are open, and what of them is offered to the next launch."""

import base64

import pytest

from changeover.agents.engine.hook_events import REQUEST_HEADING
from changeover.agents.engine.launching import LAUNCH_LINE
from changeover.handoff.bundle import keep_task, latest_bundle, write_bundle
from changeover.handoff.earlier import unpack
from changeover.redaction.secrets import redact

PASTE = 'Seed password "Passw0rd!demo" and:\n' + "\n".join(f"SKU-{n},Widget {n} in blue" for n in range(3000))


def said(text):
    return [quote.text for quote in unpack(text).quotes if quote.voice == "user"]


@pytest.fixture
def refused(project, agent):
    with project.session(agent) as session:
        session.prompt("Which options?")
        session.reply("A or B.")
        session.prompt(PASTE)
        session.refusal()
    return project


def test_every_unfinished_request_is_open(project, agent):
    with project.session(agent) as session:
        session.prompt("Delete it all.")
        session.interrupt()
        session.prompt("Migrate the endpoints.")
        session.queued("Keep the old names.")
        session.command("ls")
        session.refusal()
        session.prompt("Bump the version.")
        session.refusal()
    handoff = project.handoff()
    assert handoff.open_requests == ["Migrate the endpoints.", "Keep the old names.", "Bump the version."]
    assert "Request 1 (interrupted)" in handoff.prompt
    assert handoff.prompt_to_send(None) == "Bump the version."
    assert said(handoff.for_delivery(None))[1:] == ["Migrate the endpoints.", "Keep the old names."]


def test_a_goal_is_open_until_it_is_met_or_another_agent_answers(project):
    with project.session() as session:
        session.prompt("Start.")
        session.attach(type="goal_status", sentinel=True, met=False, condition="All prices are Decimal.")
        session.reply("A first step is done.")
    assert project.handoff().open_requests == ["All prices are Decimal."]
    assert "Work towards it" in project.handoff().prompt
    with project.session("codex") as session:
        session.prompt(LAUNCH_LINE)
        session.command("make")
        session.reply("They all are.")
    assert project.handoff().open_requests == []


@pytest.mark.parametrize("held", [None, PASTE, redact(PASTE)], ids=["none", "same", "redacted"])
def test_a_prompt_that_nobody_answered_is_sent_once_and_as_typed(refused, held):
    handoff = refused.handoff(request=held)
    assert handoff.prompt_to_send(held) == PASTE
    assert "SKU" not in handoff.for_delivery(None)
    assert len(handoff.open_requests) == 1
    for kept in (handoff.prompt, handoff.record, *handoff.open_requests):
        assert "Passw0rd" not in kept
    assert len(handoff.prompt.encode()) <= 48_000


def test_a_stored_handoff_also_sends_it_as_typed(refused):
    layout = refused.workspace.layout
    keep_task(layout, refused.task)
    write_bundle(layout, refused.handoff())
    bundle = latest_bundle(layout)
    assert bundle.prompt_to_send(None) == PASTE
    assert said(bundle.for_delivery(None)) == ["Which options?"]


def test_prompts_that_travelled_as_one_are_not_new_when_they_come_back(refused):
    handoff = refused.handoff(request="And hurry.")
    both = handoff.prompt_to_send("And hurry.")
    assert both == f"{PASTE}\n\nAnd hurry."
    with refused.session("codex", request=redact(both)) as session:
        session.prompt(f"{LAUNCH_LINE}\n\n{handoff.for_delivery(None)}\n\n{REQUEST_HEADING}\n{both}")
        session.refusal()
    again = refused.handoff(request=both)
    assert again.prompt_to_send(both) == both
    assert [text[:4] for text in again.open_requests] == ["Seed", "And "]


def test_a_prompt_on_which_work_began_is_not_sent_again(project, agent):
    with project.session(agent) as session:
        session.prompt("Add VAT.")
        session.command("ls")
        session.refusal()
    assert project.handoff().prompt_to_send(None) is None


def test_only_the_images_of_open_requests_are_offered(project):
    with project.session() as session:
        for data in (b"old", b"new"):
            session.reply("Ready.")
            source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(data).decode()}
            session.user([{"type": "text", "text": "Like this."}, {"type": "image", "source": source}])
    assert [(image.media_type, image.data) for image in project.handoff().images()] == [("image/png", b"new")]


@pytest.mark.parametrize("is_first_leg_known", [True, False])
def test_exchanges_that_we_wrote_into_a_session_are_not_new_words(project, agent, is_first_leg_known):
    asked = ["Which options?", "Why B?", "Take B."]
    with project.session() as session:
        for prompt in asked[:2]:
            session.prompt(prompt)
            session.reply("It is exact.")
        session.prompt(asked[2])
        session.command("ls")
    conversation = project.handoff().as_conversation()
    assert conversation.exchanges[1:] == [("Why B?", "It is exact.")]
    assert said(conversation.rest) == ["Take B."]
    with project.session(agent) as session:
        for prompt, reply in conversation.exchanges:
            session.prompt(prompt)
            session.reply(reply)
        session.prompt(f"{LAUNCH_LINE}\n\n{conversation.rest}")
    if not is_first_leg_known:
        del project.legs[0]
    assert said(project.handoff().prompt) == asked
    assert project.handoff().open_requests == ["Take B."]
