"""`watch`: warnings and a handoff, beside an agent that `run` did not launch."""

import time

from changeover.cli.command import Argument, command
from changeover.cli.options import model_names
from changeover.core.errors import UserError
from changeover.project.workspace import Workspace
from changeover.redaction.terminal_text import one_line
from changeover.state.faults import describe
from changeover.system.messages import say
from changeover.views.polling import POLL_SECONDS, until_stopped


@command(
    Argument("--from", dest="agent", metavar="AGENT", completer=model_names, help="Only its sessions."),
    example="changeover watch --from codex",
)
def watch(agent: str | None) -> None:
    """Follow this worktree's latest session: warn as its limits near, and write the handoff in time."""
    with until_stopped():
        from changeover.views.watcher import Watcher

        workspace = Workspace()
        if agent:
            workspace.model_named(agent)  # a wrong name ends the command; later trouble does not
        say(f"following the latest session in {workspace.root}. Ctrl-C ends this.")
        watcher, trouble = Watcher(workspace, agent), None
        while True:
            try:
                for line in watcher.poll():
                    print(f"{time.strftime('%H:%M:%S')}  {one_line(line, 500)}")
            except BrokenPipeError:
                raise
            except (OSError, UserError) as error:
                if describe(error) != trouble:
                    say(trouble := describe(error))
            time.sleep(POLL_SECONDS)
