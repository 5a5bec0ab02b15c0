"""The real supervisor and policy on a scripted machine, one behaviour at a time."""

import pytest

from changeover.core.errors import OutOfQuotaError, UserError
from changeover.core.windows import HOUR
from changeover.system.keys import Sent, Typing
from tests.simulation.scripted import ScriptedMachine

FAILS_TO_LAUNCH = None


def finishes(agent):
    agent.reply()
    yield 1
    agent.status = 0


def refuses(agent):
    agent.refuse()
    yield 600
    agent.status = 0


def test_an_agent_that_finishes_ends_the_run_without_a_word():
    machine = ScriptedMachine(finishes)

    assert machine.supervise() == 0
    assert (machine.models, machine.lines, machine.notices) == (["a"], [], [])


def test_a_refusal_moves_the_handoff_and_the_unanswered_prompt_at_once():
    machine = ScriptedMachine(refuses, finishes)

    machine.supervise(prompt="Add VAT.")

    second = machine.launches[1]
    assert (second.model, second.handoff, second.held_prompt) == ("b", "the handoff", "Add VAT.")
    assert machine.launch_times[1] - machine.launch_times[0] < 5
    assert machine.notices == ["switch", "finish"]


def test_a_threshold_moves_the_next_prompt_and_not_the_answered_one():
    def fills_up(agent):
        agent.reply(used_percent=96)
        yield 100
        yield from agent.submit("Now the tests.")

    machine = ScriptedMachine(fills_up, finishes)

    machine.supervise(prompt="Add VAT.")

    assert [plan.held_prompt for plan in machine.launches] == ["Add VAT.", "Now the tests."]
    assert machine.task.legs[0].cause == "threshold"


def test_a_draft_that_is_abandoned_for_a_minute_is_printed_and_the_switch_goes_ahead():
    def refuses_under_a_draft(agent):
        agent.machine.type("and also")
        agent.refuse()
        yield 0

    machine = ScriptedMachine(refuses_under_a_draft, finishes)

    machine.supervise()

    assert 60 <= machine.launch_times[1] - machine.launch_times[0] < 65
    assert machine.screen.count("Finish your prompt: it goes to b.") == 1
    assert "your unsent draft was lost. It read: and also" in machine.lines


def test_a_draft_that_is_finished_after_a_refusal_goes_whole_to_the_next_agent():
    def refuses_under_a_draft(agent):
        agent.machine.type("and also")
        agent.refuse()
        yield 30
        agent.machine.take_draft()
        yield from agent.submit("and also the docs")

    machine = ScriptedMachine(refuses_under_a_draft, finishes)

    machine.supervise()

    assert machine.launches[1].held_prompt == "and also the docs"
    assert "lost" not in machine.screen


@pytest.mark.parametrize("is_exact", [True, False])
def test_a_prompt_sent_into_a_limit_dialog_is_carried_if_exact_and_else_printed(is_exact):
    def shows_a_dialog(agent):
        agent.machine.type("Rename")
        agent.refuse()
        yield 10
        now = agent.machine.time
        agent.machine.keyboard = Typing(last_key_at=now, sent=Sent("Rename it.", now, is_exact))

    machine = ScriptedMachine(shows_a_dialog, finishes)

    machine.supervise()

    assert machine.launches[1].held_prompt == ("Rename it." if is_exact else None)
    assert ("It read: Rename it." in machine.screen) is not is_exact


@pytest.mark.parametrize("is_pasted", [True, False])
def test_a_prompt_typed_during_a_launch_that_is_rejected_goes_on_exactly_once(monkeypatch, is_pasted):
    def rejects(agent):
        typed_at = agent.machine.launch_times[-1] + (-0.1 if is_pasted else 0.1)
        agent.machine.keyboard = Typing(last_key_at=typed_at, sent=Sent("Rename it.", typed_at, True))
        agent.holds_keys, agent.status = not is_pasted, 1
        yield 0

    def is_pasted_into(agent):
        pasted.append(agent.machine.keyboard.sent)
        yield from finishes(agent)

    machine, pasted = ScriptedMachine(refuses, rejects, is_pasted_into), []
    monkeypatch.setattr(machine, "load", lambda run, carrier, plan, handoff: plan)

    machine.supervise()

    assert machine.models == ["a", "b", "b"]
    assert machine.launches[2].held_prompt == ("Rename it." if is_pasted else None)
    assert bool(pasted[0]) is not is_pasted


def test_jobs_that_end_with_the_agent_are_named_to_the_user_and_kept_for_the_handoff():
    def refuses_with_a_job(agent):
        agent.jobs = ["npm run dev"]
        yield from refuses(agent)

    machine = ScriptedMachine(refuses_with_a_job, finishes)

    machine.supervise()

    assert "ended with a: `npm run dev`." in machine.lines
    assert machine.task.legs[0].ended_jobs == ["npm run dev"]


def test_read_only_work_stays_read_only_even_with_permissions():
    def refuses_while_planning(agent):
        agent.read_only = True
        yield from refuses(agent)

    machine = ScriptedMachine(refuses_while_planning, finishes)

    machine.supervise(permissions="full")

    assert [plan.read_only for plan in machine.launches] == [False, True]


def dies_at_once(agent):
    agent.status = 1
    yield 0


@pytest.mark.parametrize("failure", [FAILS_TO_LAUNCH, dies_at_once])
def test_after_a_failed_launch_the_next_model_gets_the_prompt(failure):
    machine = ScriptedMachine(refuses, failure, finishes)

    machine.supervise("abc", prompt="Add VAT.")

    assert machine.models == ["a", "b", "c"]
    assert machine.launches[2].held_prompt == "Add VAT."
    assert "b did not start" in machine.screen


def test_when_no_other_model_starts_the_session_that_was_left_is_resumed():
    machine = ScriptedMachine(refuses, FAILS_TO_LAUNCH, finishes)

    machine.supervise()

    assert (machine.models, machine.launches[2].resume.id) == (["a", "b", "a"], "s1")


def test_when_nothing_starts_each_model_is_tried_once():
    machine = ScriptedMachine(FAILS_TO_LAUNCH, FAILS_TO_LAUNCH)

    with pytest.raises(UserError, match="b did not start"):
        machine.supervise()
    assert machine.models == ["a", "b"]


def test_the_work_returns_to_its_session_at_the_first_prompt_after_the_reset():
    verdicts = []

    def stands_in(agent):
        agent.reply()
        yield HOUR / 2
        yield from agent.submit("Too early.")
        verdicts.append(agent.verdict.action)
        yield HOUR / 2
        yield from agent.submit("Carry on.")

    machine = ScriptedMachine(refuses, stands_in, finishes)

    machine.supervise()

    back = machine.launches[2]
    assert (back.model, back.resume.id, back.held_prompt) == ("a", "s1", "Carry on.")
    assert (verdicts, machine.notices) == (["stay"], ["switch", "return"])


def test_with_nowhere_to_go_the_agent_keeps_running():
    machine = ScriptedMachine(refuses)

    assert machine.supervise("a") == 0
    assert "every model is out of quota" in machine.screen


def test_with_wait_the_run_sleeps_until_the_reset_and_resumes():
    machine = ScriptedMachine(refuses, finishes)

    machine.supervise("a", wait=True)

    assert HOUR <= machine.launch_times[1] - machine.launch_times[0] < HOUR + 120
    assert machine.launches[1].resume.id == "s1"


def test_a_headless_agent_that_hangs_after_its_refusal_is_stopped():
    machine = ScriptedMachine(refuses)

    assert machine.supervise("a", prompt="Add VAT.", headless=True) == OutOfQuotaError.exit_status
    assert machine.agent.status == -15


def test_a_handoff_that_cannot_be_written_leaves_the_agent_running():
    machine = ScriptedMachine(refuses)
    machine.handoff_error = OSError("No space left on device")

    assert machine.supervise() == 0
    assert machine.models == ["a"]
    assert "the work was not moved" in machine.screen
