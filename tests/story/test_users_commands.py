"""A command that the user runs inside an agent, with `!`, is part of the conversation."""

import time

import pytest

from changeover.demo.script import Fail, Say
from tests.support.story import TASK

COMMAND = 'echo "<total> & $((6 * 7))"; false'
OUTPUT = "<total> & 42"


def run_inside(terminal, command, output):
    terminal.type("!")
    time.sleep(0.5)  # The agent changes its mode.
    terminal.submit(command)
    terminal.wait_for_answer(output)


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "grok", "opencode", "copilot", "pi"])
def test_the_command_and_its_output_are_in_the_handoff(rehearsal, terminal, agent):
    rehearsal.models[agent].script(Say("It is in."), Say("I see."))
    terminal.run("changeover", "run", "--chain", agent, TASK)
    terminal.wait_for_answer("It is in.")

    run_inside(terminal, COMMAND, OUTPUT)

    def handoff():
        return rehearsal.changeover("handoff", "--print").stdout

    terminal.wait_until(lambda: OUTPUT in handoff(), "the output in the handoff")
    assert all(words in handoff() for words in ("No request is open.", "The user ran this", f"$ {COMMAND}"))


def test_a_refused_remark_on_it_does_not_reopen_the_finished_request(rehearsal, terminal):
    rehearsal.models["claude"].script(Say("It is in."), Fail("usage_limit"))
    rehearsal.models["codex"].script(Say("Ready."))
    terminal.run("changeover", "run", "--chain", "claude,codex", TASK)
    terminal.wait_for_answer("It is in.")

    run_inside(terminal, COMMAND, "Ready.")

    shown = rehearsal.models["codex"].wait_for_request(1).text
    assert all(words in shown for words in ("No request is open.", OUTPUT))


def test_one_that_was_kept_from_pis_model_is_kept_from_the_next(rehearsal, terminal):
    rehearsal.models["pi"].script(Say("It is in."))
    terminal.run("changeover", "run", "--chain", "pi", TASK)
    terminal.wait_for_answer("It is in.")

    run_inside(terminal, f"!{COMMAND}", OUTPUT)
    run_inside(terminal, "echo $((7 * 7)) left", "49 left")

    handoff = rehearsal.changeover("handoff", "--print").stdout
    assert "49 left" in handoff
    assert OUTPUT not in handoff
