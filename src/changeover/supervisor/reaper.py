"""Runs only when a supervisor has been killed: ends its agent, and says how to go on."""

import sys

from changeover.agents.engine.launching import remove_launch_files
from changeover.state.layout import RunLayout
from changeover.supervisor.ending import end_orphans
from changeover.system.terminal import RESET_SEQUENCES

if __name__ == "__main__":
    end_orphans(sys.argv[1])
    remove_launch_files(RunLayout(folder=sys.argv[1]))
    if sys.stdout.isatty():
        print(RESET_SEQUENCES, end="", flush=True)
    print(
        "changeover: the run was killed, so its agent was stopped. `changeover pickup` carries on.",
        file=sys.stderr,
    )
