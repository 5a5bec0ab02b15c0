"""`tend`: what the automation in an agent that hosts its own sessions runs."""

import click

from changeover.agents.registry import hosts
from changeover.project.workspace import Workspace
from changeover.redaction.terminal_text import one_line

_HOSTS = {agent.name: (agent, host) for agent, host in hosts()}


@click.command(epilog="Example: changeover tend openclaw")
@click.argument("name", metavar="AGENT", type=click.Choice(list(_HOSTS)))
def tend(name: str) -> None:
    """Called by an agent's automation: move its sessions to a fallback near a limit, and back."""
    from changeover.supervisor.hosted_sessions import HostedSessions

    agent, host = _HOSTS[name]
    for line in HostedSessions(Workspace(), agent, host, agent.home()).move_as_needed():
        click.echo(one_line(line, 500))
