"""The help for the two commands that agents call. A real call never gets this far: see `__main__`."""

import click

from changeover.agents.registry import AGENT_NAMES
from changeover.fastpath.entry import are_hooks_disabled, read_input
from changeover.hooks.serve import serve_in_full


@click.command(epilog="Example: changeover hook claude < payload.json")
@click.argument("agent", type=click.Choice(AGENT_NAMES))
def hook(agent: str) -> None:
    """Called by an agent, with a hook's payload on standard input. Always exits 0."""
    _serve("hook", agent)


@click.command(epilog="Example: changeover statusline claude < payload.json")
@click.argument("agent", type=click.Choice(AGENT_NAMES))
def statusline(agent: str) -> None:
    """Called by an agent to draw its status line. Always exits 0."""
    _serve("statusline", agent)


def _serve(command: str, agent: str) -> None:
    if not are_hooks_disabled():
        serve_in_full(command, agent, read_input(), per_launch=False)
