"""The help for the two commands that agents call. A real call never gets this far: see `__main__`."""

from changeover.agents.registry import AGENT_NAMES
from changeover.cli.command import Argument, command
from changeover.fastpath.entry import are_hooks_disabled, read_input
from changeover.hooks.serve import serve_in_full

_AGENT = Argument("agent", metavar="AGENT", choices=AGENT_NAMES, help="The agent that calls.")


@command(_AGENT, example="changeover hook claude < payload.json")
def hook(agent: str) -> None:
    """Called by an agent, with a hook's payload on standard input. Always exits 0."""
    _serve("hook", agent)


@command(_AGENT, example="changeover statusline claude < payload.json")
def statusline(agent: str) -> None:
    """Called by an agent to draw its status line. Always exits 0."""
    _serve("statusline", agent)


def _serve(name: str, agent: str) -> None:
    if not are_hooks_disabled():
        serve_in_full(name, agent, read_input(), per_launch=False)
