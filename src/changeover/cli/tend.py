"""`tend`: what the automation in an agent that hosts its own sessions runs."""

from changeover.agents.registry import hosts
from changeover.cli.command import Argument, command
from changeover.project.workspace import Workspace
from changeover.redaction.terminal_text import one_line

_HOSTS = {agent.name: (agent, host) for agent, host in hosts()}


@command(
    Argument("name", metavar="AGENT", choices=list(_HOSTS), help="The agent whose automation calls."),
    example="changeover tend openclaw",
)
def tend(name: str) -> None:
    """Called by an agent's automation: move its sessions to a fallback near a limit, and back."""
    from changeover.supervisor.hosted_sessions import HostedSessions

    agent, host = _HOSTS[name]
    for line in HostedSessions(Workspace(), agent, host, agent.home()).move_as_needed():
        print(one_line(line, 500))
