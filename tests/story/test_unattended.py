"""Runs that nobody is watching, on the real agents."""

import json
import shutil

import pytest

from changeover.agents.engine.enforcing import Seat
from changeover.agents.registry import agent_named
from changeover.demo.script import Call, Fail, Run, Say
from tests.support.story import TASK, assert_knows_the_work, both_ways, each_agent, work_then_refuse
from tests.support.waiting import wait_until

QUESTION = {
    "question": "Which rate?",
    "header": "Rate",
    "multiSelect": False,
    "options": [{"label": label, "description": label} for label in ("Full", "Reduced")],
}
ESCALATION = {"cmd": "true", "sandbox_permissions": "require_escalated", "justification": "May I?"}


def waiting_for(rehearsal):
    working = json.loads(rehearsal.changeover("status", "--json").stdout)["working"]
    return working[0]["waiting_for"] if working else None


@each_agent
def test_a_chain_of_one_goes_on_once_at_its_reset(rehearsal, terminal, agent):
    model = rehearsal.models[agent]
    model.script(*work_then_refuse(resets_in=4), Say("VAT is added."))

    terminal.run("changeover", "run", "--chain", agent, TASK)

    terminal.wait_for("any key cancels")
    terminal.wait_for_answer("VAT is added.")
    assert len(model.requests()) == 4


@both_ways
def test_a_lasting_outage_moves_headless_work(rehearsal, first, second):
    rehearsal.write_config({"limits": {"outage_seconds": 0}})
    rehearsal.models[first].script(*work_then_refuse()[:2], Fail("overloaded"))
    rehearsal.models[second].script(Say("VAT is added."))

    result = rehearsal.changeover("run", "--headless", "--chain", f"{first},{second}", TASK)

    assert (result.returncode, result.stdout) == (0, "VAT is added.\n")
    assert_knows_the_work(rehearsal.models[second].requests()[0])


def test_print_mode_with_a_chain_of_one_fails_in_an_outage_as_the_agent_does(rehearsal):
    model = rehearsal.models["claude"]
    model.script(*[Fail("overloaded")] * 50)
    alone = rehearsal.run("claude", "-p", TASK)
    tries = len(model.requests())

    result = rehearsal.changeover("claude", "--chain", "claude", "-p", TASK)

    assert (result.returncode, result.stdout) == (1, alone.stdout)
    assert len(model.requests()) == 2 * tries


@pytest.mark.parametrize(
    ("agent", "args", "step", "need"),
    [
        ("claude", [], Call("AskUserQuestion", {"questions": [QUESTION]}), "an answer"),
        ("claude", ["--settings", '{"permissions": {"ask": ["Bash"]}}'], Run("touch x"), "an approval"),
        (
            "codex",
            ["-a", "on-request"],
            Call("exec", f"await tools.exec_command({json.dumps(ESCALATION)});"),
            "an approval or an answer",
        ),
    ],
)
def test_status_says_what_an_agent_waits_for(rehearsal, terminal, agent, args, step, need):
    rehearsal.models[agent].script(step, Say("Done."))

    terminal.run("changeover", "run", "--chain", agent, TASK, "--", *args)

    wait_until(lambda: waiting_for(rehearsal) == need, need)
    terminal.press("Enter")
    wait_until(lambda: waiting_for(rehearsal) is None, "the wait to end")


@each_agent
def test_only_a_fresh_account_is_found_to_be_logged_out_and_untrusting(rehearsal, agent):
    adapter, executable = agent_named(agent), shutil.which(agent, path=rehearsal.env["PATH"])
    (fresh := rehearsal.root / "fresh").mkdir()

    def found(env, *, headless):
        seat = Seat(env, [], str(rehearsal.project), executable)
        return [(h.is_login, h.is_question) for h in adapter.readiness.hindrances(seat, headless=headless)]

    own = {adapter.home_variable: str(rehearsal.root / f".{agent}")}
    keyless = {name: value for name, value in rehearsal.env.items() if not name.endswith(("TOKEN", "KEY"))}
    new = keyless | {adapter.home_variable: str(fresh)}
    assert found(rehearsal.env | own, headless=True) == []
    assert found(new, headless=True) == [(True, False)]
    assert found(new, headless=False) == [(True, False), (False, True)]
