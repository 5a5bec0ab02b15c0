"""Switches between the real agents under one supervisor, and measures what it holds on to.

python -m benchmarks.soak CLIS [--switches 100] [--idle-seconds 30]

CLIS is the folder with the agents' executables. Needs tmux. Exits with 1 at a leak or a missed goal.
"""

import argparse
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from changeover.demo.home import throwaway_home
from changeover.demo.script import Say
from tests.support.rehearsal import Rehearsal
from tests.support.story import TASK, running
from tests.support.terminal import Terminal, open_terminal

AGENTS = ("claude", "codex")
WARM_UP_SWITCHES = 10
MAX_IDLE_CORE_PERCENT, MAX_MEGABYTES, MAX_GROWTH_MEGABYTES = 0.5, 50, 5


class Holdings(NamedTuple):
    megabytes: float
    descriptors: int
    threads: int
    children: int
    processes: int
    """In the whole home, orphans included."""


def holdings(supervisor: psutil.Process, rehearsal: Rehearsal) -> Holdings:
    """The least of several looks, so that a hook or a quota check that is under way does not count."""
    looks = []
    for _ in range(10):
        time.sleep(0.5)
        megabytes = round(supervisor.memory_info().rss / 1e6, 1)
        counts = supervisor.num_fds(), supervisor.num_threads(), len(supervisor.children())
        looks.append((megabytes, *counts, len(rehearsal.home.processes())))
    return Holdings(*map(min, zip(*looks, strict=True)))


def idle_core_percent(supervisor: psutil.Process, seconds: float) -> float:
    before = sum(supervisor.cpu_times()[:2])
    time.sleep(seconds)
    return 100 * (sum(supervisor.cpu_times()[:2]) - before) / seconds


def switch(rehearsal: Rehearsal, terminal: Terminal, number: int) -> None:
    target, left = AGENTS[number % 2], AGENTS[1 - number % 2]
    rehearsal.models[target].script(Say(f"This is leg {number}."))
    result = rehearsal.changeover("switch", target, "--force")
    assert result.returncode == 0, result.stderr
    terminal.wait_for(f"This is leg {number}.")
    assert TASK in rehearsal.models[target].requests()[-1].text, f"leg {number} does not know the task"
    # A check of its quota may still be running the agent that was left.
    terminal.wait_until(lambda: not running(rehearsal, left), f"{left} to be gone")


def soak(rehearsal: Rehearsal, terminal: Terminal, switches: int, idle_seconds: float) -> list[str]:
    """Returns what went wrong."""
    rehearsal.models[AGENTS[0]].script(Say("VAT is added."))
    terminal.run("changeover", "run", "--chain", ",".join(AGENTS), TASK)
    terminal.wait_for("VAT is added.")
    supervisor = psutil.Process(int(terminal.state("pane_pid"))).children()[0]
    held, idle = [], []
    for number in range(switches + 1):
        if number:
            switch(rehearsal, terminal, number)
        if number in (0, WARM_UP_SWITCHES, switches):
            held.append(holdings(supervisor, rehearsal))
            idle.append(idle_core_percent(supervisor, idle_seconds))
            print(f"after {number:>3} switches: {held[-1]}, idle at {idle[-1]:.2f}% of a core", flush=True)
    _, warm, last = held
    checks = {
        "memory grows": last.megabytes > warm.megabytes + MAX_GROWTH_MEGABYTES,
        "something leaks": any(now > then for now, then in zip(last[1:], warm[1:], strict=True)),
        f"over {MAX_MEGABYTES} MB": last.megabytes > MAX_MEGABYTES,
        f"over {MAX_IDLE_CORE_PERCENT}% of a core": max(idle) > MAX_IDLE_CORE_PERCENT,
    }
    return [problem for problem, is_so in checks.items() if is_so]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clis", type=Path)
    parser.add_argument("--switches", type=int, default=100)
    parser.add_argument("--idle-seconds", type=float, default=30)
    options = parser.parse_args()
    if options.switches <= WARM_UP_SWITCHES or options.switches % 2:
        parser.error(f"give an even number of switches above {WARM_UP_SWITCHES}, to end in the same agent")
    with (
        throwaway_home(AGENTS, clis=options.clis.resolve(), projects=("shop", "blog")) as home,
        open_terminal(home.env, home.project) as terminal,
    ):
        problems = soak(Rehearsal(home), terminal, options.switches, options.idle_seconds)
    sys.exit("; ".join(problems) or None)


if __name__ == "__main__":
    main()
