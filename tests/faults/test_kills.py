"""The real supervisor is killed, or asked to stop, while it runs the real agents."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from changeover.agents.engine.hook_events import REQUEST_HEADING
from changeover.demo.script import Limit, Run, Say
from tests.support.story import (
    TASK,
    assert_knows_the_work,
    running,
    transcript,
    wait_for_reading,
    work_then_refuse,
)
from tests.support.waiting import wait_until

MORTAL = (sys.executable, "-P", str(Path(__file__).with_name("mortal.py")))
PROMPT = "Round half up."
AGENTS = ("claude", "codex")

STEPS = {
    "writing the handoff": ("handoff.json", 1),
    "recording the intent": ("tasks", 1),
    "refreshing the handoff": ("handoff.json", 4),
    "launching": ("tasks", 2),
}
# After an answered turn we write the next session ourselves, and so need not find it.
FIRST_TURN_STEPS = {"finding the new session": ("tasks", 3)}
PROMPT_STEPS = {
    "answering the hook": ("verdict-", 1),
    "stopping the agent": ("os.kill", 1),  # a headless one that is refused exits by itself
    "dropping the answered prompt": ("held-prompt", 2),
}
# With this set, every change to a file or a process is a step. That takes about ten minutes.
EVERY_STEP = (
    {f"step {n}": ("", n) for n in range(1, 46)} if os.environ.get("CHANGEOVER_TEST_EVERY_STEP") else {}
)


def at_each(steps):
    """The two directions take turns."""
    steps = EVERY_STEP or steps
    cases = [(step, *AGENTS[:: (-1) ** index]) for index, step in enumerate(steps.values())]
    return pytest.mark.parametrize(("step", "first", "second"), cases, ids=list(steps))


def wait_until_idle_at_96_percent(rehearsal):
    """The answer shows before the turn has ended, and a prompt typed in between is not held."""
    ends = (b'"turn_duration"', b'"task_complete"')
    wait_until(lambda: any(end in transcript(rehearsal) for end in ends), "the turn to end")
    wait_for_reading(rehearsal, 96)


def wait_until_all_is_gone(rehearsal):
    names = (*AGENTS, "sleep", "python")
    with suppress(TimeoutError):
        wait_until(lambda: not running(rehearsal, *names), timeout=20)
    assert running(rehearsal, *names) == []


@at_each(STEPS | FIRST_TURN_STEPS)
def test_killed_at_a_refusal(rehearsal, step, first, second):
    two = rehearsal.models[second]
    rehearsal.models[first].script(*work_then_refuse())
    two.script(Run("sleep 600"))

    with start(rehearsal, *MORTAL, *step, "run", "--chain", f"{first},{second}", TASK) as run:
        wait_until(lambda: run.poll() or (EVERY_STEP and running(rehearsal, "sleep")), "the kill")
        run.kill()
        assert "`changeover pickup` carries on" in run.communicate()[1]
    wait_until_all_is_gone(rehearsal)
    two.script(Say("VAT is added."))
    result = rehearsal.changeover("pickup")

    assert (result.returncode, result.stdout) == (0, "VAT is added.\n"), result.stderr
    assert_knows_the_work(two.requests()[-1])
    assert len(rehearsal.models[first].requests()) == 3


@at_each(STEPS | PROMPT_STEPS)
def test_killed_with_a_held_prompt(rehearsal, terminal, step, first, second):
    one, two = rehearsal.models[first], rehearsal.models[second]
    one.script(Say("VAT is added.", limits={"five_hour": Limit(96)}))
    two.script(Say("It is rounded."))
    terminal.run(*MORTAL, *step, "run", "--chain", f"{first},{second}", TASK)
    wait_until_idle_at_96_percent(rehearsal)
    (supervisor,) = psutil.Process(int(terminal.state("pane_pid"))).children()

    terminal.submit(PROMPT)
    terminal.wait_until(
        lambda: not supervisor.is_running() or (EVERY_STEP and "rounded" in terminal.screen())
    )
    with suppress(psutil.NoSuchProcess):
        supervisor.kill()  # the switch had fewer steps
    wait_until_all_is_gone(rehearsal)
    was_sent = bool(two.requests())
    two.script(Say("Picked up."))
    result = rehearsal.changeover("pickup")

    assert (result.returncode, result.stdout) == (0, "Picked up.\n"), result.stderr
    text = two.requests()[-1].text
    assert TASK in text
    assert PROMPT in text
    assert was_sent or text.count(PROMPT) == 1
    assert REQUEST_HEADING not in text.partition("It is rounded.")[2]
    assert len(one.requests()) == 1


@pytest.mark.parametrize(
    ("agent", "number", "send"),
    [
        ("codex", signal.SIGTERM, os.kill),
        ("codex", signal.SIGINT, os.killpg),
        ("claude", signal.SIGINT, os.killpg),
    ],
    ids=["SIGTERM", "Ctrl-C in codex", "Ctrl-C in claude"],
)
def test_a_signal_ends_everything_and_leaves_a_handoff(rehearsal, agent, number, send):
    model = rehearsal.models[agent]
    model.script(Run("echo begun"), Run("sleep 600"), Say("Picked up."))

    with start(rehearsal, "changeover", "run", "--chain", agent, TASK) as run:
        wait_until(lambda: running(rehearsal, "sleep"), "the tool call")
        send(run.pid, number)
        told = run.communicate()[1]

    assert run.returncode == 128 + number
    assert "changeover: the run was stopped. The handoff is written" in told
    assert not running(rehearsal, agent, "sleep")
    assert rehearsal.changeover("pickup", "--to", agent).stdout == "Picked up.\n"
    assert TASK in model.requests()[-1].text


def test_closing_the_terminal_ends_everything_and_leaves_a_handoff(rehearsal, terminal):
    rehearsal.models["claude"].script(Run("sleep 600"))
    terminal.run("changeover", "run", "--chain", "claude,codex", TASK)
    wait_until(lambda: running(rehearsal, "sleep"), "the tool call")

    terminal.tmux("new-window", "sh")
    terminal.tmux("kill-window", "-t", ":0")

    wait_until(lambda: not running(rehearsal, "changeover"), "the run to end")
    assert not running(rehearsal, "claude", "sleep")
    assert rehearsal.changeover("pickup", "--to", "codex").returncode == 0
    assert TASK in rehearsal.models["codex"].requests()[0].text


def test_when_no_other_agent_starts_the_held_prompt_goes_to_the_session_that_was_left(
    rehearsal, new_terminal
):
    broken = rehearsal.root / "broken" / "codex"
    broken.parent.mkdir()
    broken.write_text("#!/bin/sh\nexit 3\n", encoding="utf-8")
    broken.chmod(0o755)
    rehearsal.env["PATH"] = f"{broken.parent}{os.pathsep}{rehearsal.env['PATH']}"
    model, terminal = rehearsal.models["claude"], new_terminal()
    model.script(Say("VAT is added.", limits={"five_hour": Limit(96)}), Say("It is rounded."))
    terminal.run("changeover", "run", "--chain", "claude,codex", TASK)
    wait_until_idle_at_96_percent(rehearsal)

    terminal.submit(PROMPT)

    text = model.wait_for_request(2).text
    assert f"{REQUEST_HEADING}\n{PROMPT}" in text
    assert "You worked on it earlier in this conversation" in text


@contextmanager
def start(rehearsal, *command):
    run = subprocess.Popen(
        list(map(str, command)),
        env=rehearsal.env,
        cwd=rehearsal.project,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with run:
        try:
            yield run
        finally:
            run.kill()
