"""Under `run`, an agent behaves as it does without us."""

import json
import re
import subprocess
import time

import psutil
import pytest

from changeover.demo.script import Fail, Limit, Say
from tests.support.story import NO_COOLDOWN, TASK, both_ways, each_agent, legs, running, state_folder
from tests.support.waiting import wait_until


def start(rehearsal, terminal, *chain):
    rehearsal.models[chain[0]].extend(Say("VAT is added."))
    terminal.run("changeover", "run", "--chain", ",".join(chain), TASK)
    terminal.wait_for_answer("VAT is added.")


def modes(terminal):
    with open(terminal.state("pane_tty"), "rb") as tty:
        stty = subprocess.check_output(["stty", "-g"], stdin=tty)
    return stty, *map(terminal.state, ("alternate_on", "cursor_flag", "mouse_any_flag"))


@both_ways
def test_a_normal_exit_after_a_switch_leaves_the_terminal_as_it_was(rehearsal, terminal, first, second):
    before = modes(terminal)
    rehearsal.models[first].script(Fail("usage_limit"))
    rehearsal.models[second].script(Say("VAT is added."))
    terminal.run("changeover", "run", "--chain", f"{first},{second}", TASK)
    terminal.wait_for_answer("VAT is added.")

    terminal.submit("/exit")

    assert terminal.exit_status() == 0
    terminal.wait_until(lambda: modes(terminal) == before, "the terminal's old modes")
    assert not list(state_folder(rehearsal).glob("projects/*/runs/*"))


@each_agent
def test_ctrl_c_interrupts_the_turn_and_not_the_run(rehearsal, terminal, agent):
    model = rehearsal.models[agent]
    model.script(Say("Too late.", delay=20), Say("Still here."))
    terminal.run("changeover", "run", "--chain", agent, TASK)
    model.wait_for_request(1)
    terminal.wait_for("to interrupt")

    terminal.press("C-c")
    terminal.wait_until(lambda: "to interrupt" not in terminal.screen(), "the turn to end")
    terminal.submit("Go on.")

    terminal.wait_for("Still here.")


@each_agent
def test_ctrl_z_suspends_and_fg_resumes(rehearsal, terminal, agent):
    start(rehearsal, terminal, agent)

    terminal.press("C-z")
    terminal.wait_for("Stopped")
    terminal.run("fg")
    terminal.wait_until(lambda: all(p.status() != psutil.STATUS_STOPPED for p in rehearsal.home.processes()))
    terminal.wait_for_answer("VAT is added.")
    rehearsal.models[agent].script(Say("Awake."))
    terminal.submit("Go on.")

    terminal.wait_for("Awake.")


def test_a_resize_reaches_the_agent(rehearsal, terminal):
    start(rehearsal, terminal, "claude")
    terminal.resize(70, 30)
    terminal.wait_for(re.compile(r"^─{70}$", re.M))


@both_ways
def test_after_clear_the_old_conversation_is_not_carried(rehearsal, terminal, first, second):
    start(rehearsal, terminal, first, second)
    terminal.submit("/clear")
    terminal.wait_until(lambda: "VAT is added." not in terminal.screen(), "a clear screen")
    rehearsal.models[first].script(Fail("usage_limit"))

    terminal.submit("Write the changelog.")

    request = rehearsal.models[second].wait_for_request(1)
    assert "Write the changelog." in request.text
    assert TASK not in request.text


def test_keys_typed_during_a_wait_do_not_reach_the_next_agent(rehearsal, terminal):
    model = rehearsal.models["codex"]
    model.script(Fail("usage_limit", limits={"five_hour": Limit(100, resets_in=5)}), Say("VAT is added."))
    terminal.run("changeover", "run", "--chain", "codex", "--wait", TASK)
    terminal.wait_for("Waiting")

    terminal.type("stray\r")

    terminal.wait_for_answer("VAT is added.")
    time.sleep(1)
    assert "stray" not in terminal.screen()
    assert len(model.requests()) == 2


@pytest.mark.parametrize("same_project", [True, False])
def test_two_runs_do_not_disturb_each_other(rehearsal, new_terminal, same_project):
    rehearsal.write_config(NO_COOLDOWN)
    calm, busy = new_terminal(), new_terminal(rehearsal.project if same_project else rehearsal.other_project)
    start(rehearsal, calm, "claude", "codex")
    rehearsal.models["claude"].script(Fail("usage_limit"))

    busy.run("changeover", "run", "--chain", "claude,codex", "Write the changelog.")

    request = rehearsal.models["codex"].wait_for_request(1)
    assert "Write the changelog." in request.text
    assert TASK not in request.text
    assert "VAT is added." in calm.screen()
    assert len(running(rehearsal, "claude")) == 1
    assert sorted(leg["model"] for leg in legs(rehearsal) if not leg["ended_at"]) == ["claude", "codex"]


@pytest.mark.parametrize("installed", [False, True])
def test_the_users_hooks_and_status_line_keep_working(rehearsal, terminal, installed):
    path = rehearsal.root / ".claude" / "settings.json"
    theirs = {
        "hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "echo their-context"}]}]},
        "statusLine": {"type": "command", "command": "echo 'their own line'"},
    }
    path.write_text(json.dumps(json.loads(path.read_bytes()) | theirs), encoding="utf-8")
    (rehearsal.project / "MEMORY.md").write_text("Prices are in cents.", encoding="utf-8")
    if installed:
        assert rehearsal.changeover("init", "--yes").returncode == 0

    start(rehearsal, terminal, "claude", "codex")

    terminal.wait_for("their own line")
    terminal.wait_for(re.compile("🟢.*next: codex"))
    request = rehearsal.models["claude"].wait_for_request(1).text
    assert (request.count("their-context"), request.count("Prices are in cents.")) == (1, 1)


def test_the_first_run_asks_once_which_agents_may_work(rehearsal, terminal):
    rehearsal.models["codex"].script(Say("VAT is added."))
    terminal.run("changeover", "run", TASK)
    terminal.wait_for("in which order?")

    terminal.type("codex, claude\r")

    terminal.wait_for_answer("VAT is added.")
    wait_until(
        lambda: "secondary: claude" in rehearsal.changeover("config", "--show").stdout, "the saved chain"
    )
