"""The commands named after an agent, which take that agent's own command line so that it can be aliased."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from changeover.agents.engine.executables import find_agent
from changeover.agents.engine.typed_call import TypedCall, read_call
from changeover.agents.registry import Agent, agent_named
from changeover.cli.options import chain_option, launch_options
from changeover.core.errors import UserError, WrongCallError
from changeover.system.programs import startable

_CALL = "changeover.call"
# Counts the commands of this kind above a process. Agents that call agents stay far below the limit.
_DEPTH_VARIABLE, _MAX_DEPTH = "CHANGEOVER_DEPTH", 8


class AgentCommand(click.Command):
    """Gives click only our own options, and keeps the rest for the agent."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [option for option in self.params if isinstance(option, click.Option)]
        valued = " ".join(name for option in options if not option.is_flag for name in option.opts)
        flags = " ".join(
            n for option in options if option.is_flag for n in option.opts + option.secondary_opts
        )
        call = read_call(agent_named(self.name or "").launcher.command_line, args, valued, flags)
        ctx.meta[_CALL] = call
        return super().parse_args(ctx, list(call.own))

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[ANY ARGUMENTS OF THAT CLI]"]


def agent_command(name: str) -> click.Command:
    agent = agent_named(name)

    @click.command(
        name,
        cls=AgentCommand,
        help=f"Run {agent.title} as usual, and move the work on at a limit.\n\n"
        "These options are ours. All other arguments go to the agent, and so does any option after `--`.",
        epilog=f"Example: alias {agent.executables[0]}='changeover {name}'",
    )
    @chain_option
    @launch_options
    @click.pass_context
    def command(context: click.Context, /, chain: str | None, **options: Any) -> int:
        call: TypedCall = context.meta[_CALL]
        _note_depth(agent)
        if call.wants_help:
            if executable := find_agent(agent):
                subprocess.call(startable([executable, *call.words]))
                click.echo()
            click.echo(context.get_help())
            return 0
        if not call.starts_session:
            _become(agent, call.words)
        # Subcommands have left by now, before the config and the supervisor are loaded.
        from changeover.cli.standing_in import CannotStandInError, stand_in

        try:
            return stand_in(agent, call, chain, options)
        except CannotStandInError as obstacle:
            _run_alone(agent, call, str(obstacle), options)

    return command


def _run_alone(agent: Agent, call: TypedCall, obstacle: str, options: dict[str, Any]) -> NoReturn:
    from changeover.system.messages import say

    if needed := next((name for name in ("permissions", "headless") if options[name]), None):
        raise WrongCallError(f"--{needed} cannot be applied here: {obstacle or 'there is no prompt'}.")
    if obstacle:
        say(f"{obstacle}, so {agent.title} runs alone. A limit will not move this work.")
    _become(agent, call.words)


def _become(agent: Agent, words: Sequence[str]) -> NoReturn:
    """Replace this process with the agent, which so gets our input, output and signals."""
    executable = find_agent(agent)
    if executable is None:
        raise UserError(f"{agent.title} is not on PATH. Install it with `{agent.install_hint}`.")
    if sys.platform == "win32":  # There `exec` would return to the shell while the agent still ran.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(startable([executable, *words])))
    else:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and so would the agent.
            signal.signal(number, signal.SIG_DFL)
        os.execv(executable, [executable, *words])


def _note_depth(agent: Agent) -> None:
    """End the loop of a wrapper that reaches us in a way that `find_agent` cannot see."""
    depth = len(os.environ.get(_DEPTH_VARIABLE, ""))
    if depth >= _MAX_DEPTH:
        raise UserError(
            f"{find_agent(agent)} keeps calling us back. Have it run `changeover {agent.name}` itself, "
            "or use an alias."
        )
    os.environ[_DEPTH_VARIABLE] = "+" * (depth + 1)
