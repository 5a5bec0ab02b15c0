"""From a refusal to the next model's first request, beside starting that agent directly. Needs tmux."""

import statistics
import time

from benchmarks.field import AGENTS, agent_clis
from benchmarks.timing import print_table
from changeover.demo.home import throwaway_home
from changeover.demo.script import Fail, Run
from tests.support.terminal import open_terminal

ROUNDS = 5
_DIRECTLY = {"claude": ["claude"], "codex": ["codex", "--no-daemon"]}


def measure() -> None:
    columns = {}
    for first, second in (AGENTS, AGENTS[::-1]):
        rounds = [(_direct_seconds(second), _switch_seconds(first, second)) for _ in range(ROUNDS)]
        direct, switch = (statistics.median(seconds) for seconds in zip(*rounds, strict=True))
        columns[f"{first} to {second}"] = {
            "Started directly": f"{direct:.2f}",
            "After a refusal": f"{switch:.2f}",
            "Added": f"{switch - direct:.2f}",
        }
    print_table("Seconds to the first request", columns)


def _direct_seconds(agent: str) -> float:
    with throwaway_home(AGENTS, clis=agent_clis()) as home, open_terminal(home.env, home.project) as terminal:
        terminal.run(*_DIRECTLY[agent], "Add VAT.")
        started_at = time.time()
        return home.models[agent].wait_for_request(1).arrived_at - started_at


def _switch_seconds(first: str, second: str) -> float:
    with throwaway_home(AGENTS, clis=agent_clis()) as home, open_terminal(home.env, home.project) as terminal:
        home.models[first].script(Run("false"), Fail("usage_limit", delay=1))
        terminal.run("changeover", "run", "--chain", f"{first},{second}", "Add VAT.")
        return home.models[second].wait_for_request(1).arrived_at - home.models[first].refused_at
