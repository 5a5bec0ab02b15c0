"""Runs only when a supervisor has been killed: ends its agent, and says how to go on."""

import sys

from changeover.agents.launching import remove_outside_file
from changeover.agents.shared.processes import end_processes, family_of, marked_processes
from changeover.runs.run import RUN_VARIABLE
from changeover.storage.layout import RunLayout
from changeover.supervisor.terminal import RESET_SEQUENCES

_GRACES_SECONDS = (1, 0, 0, 0)


def end_agents_of(run_folder: str) -> None:
    """Looks again after each round, because a process can start another as it ends."""
    for grace_seconds in _GRACES_SECONDS:
        if not (marked := marked_processes(RUN_VARIABLE, run_folder)):
            return
        end_processes([member for process in marked for member in family_of(process.pid)], grace_seconds)


if __name__ == "__main__":
    end_agents_of(sys.argv[1])
    remove_outside_file(RunLayout(folder=sys.argv[1]))
    if sys.stdout.isatty():
        print(RESET_SEQUENCES, end="", flush=True)
    print(
        "changeover: the run was killed, so its agent was stopped. `changeover pickup` carries on.",
        file=sys.stderr,
    )
