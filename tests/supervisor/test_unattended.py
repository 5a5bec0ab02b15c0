"""A run that nobody is watching: it goes on by itself, or calls its user."""

from itertools import pairwise

import pytest

from changeover.agents.engine.readiness import Hindrance
from changeover.core.windows import HOUR
from changeover.state.memo import update_memo
from changeover.state.run import load_run
from tests.simulation.scripted import ScriptedMachine

LOGGED_OUT = Hindrance("It is not logged in.", is_login=True)
UNTRUSTED = Hindrance("It does not trust this folder.", is_question=True)


def finishes(agent):
    agent.reply()
    yield 1
    agent.status = 0


def refused_for(seconds, then=None):
    def script(agent):
        agent.refuse(for_seconds=seconds)
        yield 30
        if then:
            then(agent)
        yield HOUR
        agent.status = 0

    return script


def fails(kind="outage", then=None):
    def script(agent):
        agent.fail(kind)
        yield 30
        if then:
            then(agent)
        yield HOUR
        agent.status = 0

    return script


def exits_in_an_outage(agent):
    agent.fail()
    agent.status = 1
    yield 0


def presses_a_key(agent):
    agent.machine.press_key()


def gaps(machine):
    return [later - earlier for earlier, later in pairwise(machine.launch_times)]


@pytest.mark.parametrize(
    ("chain", "scripts", "models"),
    [("a", [refused_for(600)], "aa"), ("ab", [refused_for(600), refused_for(9000)], "aba")],
)
def test_cut_off_work_goes_on_at_the_first_reset_and_no_sooner(chain, scripts, models):
    machine = ScriptedMachine(*scripts, finishes)

    machine.supervise(chain, prompt="Add VAT.")

    assert machine.models == list(models)
    assert 600 <= sum(gaps(machine)) < 620
    assert (machine.launches[-1].resume.id, machine.launches[-1].held_prompt) == ("s1", "Add VAT.")
    assert "a resets first, at" in machine.screen
    assert "any key cancels" in machine.screen


@pytest.mark.parametrize("stop", [refused_for(600, presses_a_key), fails(then=presses_a_key)])
def test_a_key_cancels_going_on(stop):
    machine = ScriptedMachine(stop)

    assert machine.supervise("a") == 0
    assert "Cancelled" in machine.screen


@pytest.mark.parametrize("stop", [refused_for(600, lambda a: a.reply()), fails(then=lambda a: a.reply())])
def test_an_agent_that_has_gone_on_by_itself_is_not_started_again(stop):
    machine = ScriptedMachine(stop)

    assert machine.supervise("a") == 0
    assert "Cancelled" not in machine.screen


def test_an_agent_with_background_work_is_given_time_to_go_on_by_itself():
    def starts_a_server(agent):
        update_memo(agent.run.settings.layout, "simulated", agent.session.id, background=["server"])

    machine = ScriptedMachine(refused_for(600, starts_a_server), finishes)

    machine.supervise("a")

    assert 750 <= gaps(machine)[0] < 770


def test_a_handoff_that_cannot_be_written_at_the_reset_calls_the_user_and_leaves_the_agent_open():
    def fills_the_disk(agent):
        agent.machine.handoff_error = OSError("No space left on device")

    machine = ScriptedMachine(refused_for(600, fills_the_disk))

    assert machine.supervise("a") == 0
    assert (machine.models, machine.notices) == (["a"], ["error", "error"])


def test_no_warning_of_a_near_limit_follows_the_refusals_notice():
    def shows_a_full_window_afterwards(agent):
        agent.has_hooks = False
        agent.refuse()
        yield 10
        agent.reply(used_percent=100)
        yield 10
        agent.status = 0

    machine = ScriptedMachine(shows_a_full_window_afterwards)

    machine.supervise("a")

    assert machine.notices == ["error"]


def test_no_wait_leaves_the_work_where_it_stopped():
    machine = ScriptedMachine(refused_for(600))

    assert machine.supervise("a", wait=False) == 0
    assert "by itself" not in machine.screen


def test_an_agent_that_exits_at_its_limit_in_a_terminal_is_started_again_at_the_reset():
    def exits(agent):
        agent.refuse(for_seconds=600)
        agent.status = 1
        yield 0

    machine = ScriptedMachine(exits, finishes)

    assert machine.supervise("a") == 0
    assert 600 <= gaps(machine)[0] < 620


@pytest.mark.parametrize("kind", ["outage", "throttled"])
def test_an_outage_moves_the_work_in_time_and_it_returns_later(kind):
    def stands_in(agent):
        agent.reply()
        yield 600
        yield from agent.submit("Carry on.")

    machine = ScriptedMachine(fails(kind), stands_in, finishes)

    machine.supervise(prompt="Add VAT.")

    assert (machine.models, machine.task.legs[0].cause) == (["a", "b", "a"], "outage")
    assert 120 <= gaps(machine)[0] < 135
    assert [plan.held_prompt for plan in machine.launches] == ["Add VAT.", "Add VAT.", "Carry on."]


def test_with_no_other_model_an_outage_is_retried_with_back_off():
    machine = ScriptedMachine(fails(), fails(), fails(), finishes)

    machine.supervise("a")

    assert gaps(machine) == pytest.approx([120, 240, 480], abs=15)
    assert machine.notices == ["error", "finish"]


def test_headless_a_short_outage_switches_nothing():
    machine = ScriptedMachine(exits_in_an_outage, finishes)

    assert machine.supervise(prompt="Add VAT.", headless=True) == 0
    assert machine.models == ["a", "a"]


def test_headless_a_lasting_outage_moves_the_work_in_time():
    machine = ScriptedMachine(*[exits_in_an_outage] * 4, finishes)

    assert machine.supervise(prompt="Add VAT.", headless=True) == 0
    assert machine.models == ["a", "a", "a", "a", "b"]
    assert sum(gaps(machine)) < 120


def test_headless_an_outage_that_never_ends_gives_the_agents_own_status():
    machine = ScriptedMachine(*[exits_in_an_outage] * 6)

    assert machine.supervise("a", prompt="Add VAT.", headless=True) == 1
    assert "changeover pickup" in machine.screen


@pytest.mark.parametrize(("chain", "wait", "status"), [("a", None, 1), ("a", True, 0), ("ab", None, 0)])
def test_print_mode_with_one_model_fails_when_its_agent_does_unless_told_to_wait(chain, wait, status):
    machine = ScriptedMachine(exits_in_an_outage, finishes)

    assert machine.supervise(chain, prompt="Add VAT.", headless=True, is_print_mode=True, wait=wait) == status


def test_any_other_error_switches_nothing_and_calls_the_user():
    machine = ScriptedMachine(fails("other"))

    machine.supervise()

    assert (machine.models, machine.notices) == (["a"], ["attention"])


def test_a_model_whose_first_request_fails_with_nobody_there_is_passed_over():
    machine = ScriptedMachine(refused_for(HOUR), fails("other"), finishes)

    machine.supervise("abc", prompt="Add VAT.")

    assert (machine.models, machine.launches[2].held_prompt) == (["a", "b", "c"], "Add VAT.")


@pytest.mark.parametrize(
    ("hindrance", "taker"), [(LOGGED_OUT, "c"), (UNTRUSTED, "c"), (Hindrance("Old.", is_sure=False), "b")]
)
def test_a_hindrance_is_told_at_the_start_and_only_a_sure_one_passes_a_model_over(hindrance, taker):
    def works_and_refuses(agent):
        yield 10
        [line] = agent.machine.lines
        assert line.endswith(f"take over: {hindrance.text}")
        agent.refuse()

    machine = ScriptedMachine(works_and_refuses, finishes)
    machine.hindered["b"] = hindrance

    machine.supervise("abc")

    assert machine.models == ["a", taker]


@pytest.mark.parametrize(
    ("hindrance", "is_near", "taker"),
    [(UNTRUSTED, True, "b"), (UNTRUSTED, False, "a"), (LOGGED_OUT, True, "a")],
)
def test_a_model_with_a_question_is_the_last_resort_of_a_user_who_is_near(hindrance, is_near, taker):
    machine = ScriptedMachine(refused_for(600), finishes)
    machine.hindered["b"] = hindrance
    if is_near:
        machine.press_key()

    machine.supervise()

    assert machine.models == ["a", taker]


def test_a_model_that_is_logged_in_during_the_wait_takes_the_work():
    machine = ScriptedMachine(refused_for(HOUR, lambda agent: agent.machine.hindered.clear()), finishes)
    machine.hindered["b"] = LOGGED_OUT

    machine.supervise()

    assert machine.models == ["a", "b"]
    assert gaps(machine)[0] < 90


@pytest.mark.parametrize(("seconds", "notices"), [(45, []), (600, ["attention"])])
def test_an_approval_shows_at_once_and_calls_the_user_once_after_a_minute(seconds, notices):
    shown = []

    def asks(agent):
        agent.activity = "approval"
        for pause, then in ((seconds, "busy"), (5, None)):
            yield pause
            shown.append(load_run(agent.run.folder).waiting_for)
            agent.activity = then
        agent.status = 0

    machine = ScriptedMachine(asks)

    machine.supervise()

    assert (shown, machine.notices) == (["an approval", None], notices)


@pytest.mark.parametrize(("seconds", "notices"), [(20, []), (600, ["finish"])])
def test_only_the_end_of_an_unwatched_turn_is_told(seconds, notices):
    def works(agent):
        agent.machine.press_key()
        yield seconds
        agent.reply()
        agent.activity = "idle"
        yield 600
        agent.status = 0

    machine = ScriptedMachine(works)

    machine.supervise()

    assert machine.notices == notices
