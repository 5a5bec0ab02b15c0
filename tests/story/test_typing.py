"""A switch never cuts a sentence in two, and the terminal behaves as it does for the agent alone."""

import time

from changeover.demo.script import Fail, Run, Say
from tests.support.story import TASK, both_ways, each_agent
from tests.support.waiting import wait_until

START, END = "Whatever you do, do not ", "drop the orders table."


def wait_for_text(model, text):
    wait_until(lambda: any(text in request.text for request in model.requests()), repr(text))


@both_ways
def test_a_refusal_waits_for_a_half_typed_prompt(rehearsal, terminal, first, second):
    one, two = rehearsal.models[first], rehearsal.models[second]
    one.script(Run("until [ -e go ]; do sleep 0.1; done"), Fail("usage_limit"))
    two.script(Say("Understood."))
    terminal.run("changeover", "run", "--chain", f"{first},{second}", TASK)
    terminal.wait_for("to interrupt")
    one.wait_for_request(1)
    terminal.type(START)
    terminal.wait_for(START.strip())

    (rehearsal.project / "go").touch()
    one.wait_for_request(2)
    time.sleep(2)
    assert not two.requests()
    terminal.submit(END)

    assert START + END in two.wait_for_request(1).text


def test_a_draft_moves_into_the_next_agents_prompt_at_a_switch_by_hand(rehearsal, terminal):
    codex = rehearsal.models["codex"]
    rehearsal.models["claude"].script(Say("VAT is added."))
    codex.script(Say("Ready."), Say("Understood."))
    terminal.run("changeover", "run", "--chain", "claude,codex", TASK)
    terminal.wait_for_answer("VAT is added.")
    terminal.type(START)
    terminal.wait_for(START.strip())

    assert rehearsal.changeover("switch").returncode == 0
    terminal.wait_for_answer("Ready.")
    terminal.wait_for(START.strip())
    terminal.submit(END)

    wait_for_text(codex, START + END)


@each_agent
def test_ctrl_z_a_resize_and_the_exit_status_work_as_without_us(rehearsal, terminal, agent):
    rehearsal.models[agent].script(Say("VAT is added."), Say("Still here."))
    terminal.run("changeover", "run", "--chain", agent, TASK)
    terminal.wait_for_answer("VAT is added.")

    terminal.press("C-z")
    terminal.wait_for("Stopped")
    terminal.resize(70, 30)
    terminal.run("fg")
    terminal.wait_for("VAT is added.")
    terminal.submit("Are you there?")
    terminal.wait_for_answer("Still here.")
    assert max(map(len, terminal.tmux("capture-pane", "-p").splitlines())) <= 70
    terminal.submit("/exit")

    assert terminal.exit_status() == 0
