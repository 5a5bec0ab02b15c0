"""The commands named after an agent, which take that agent's own command line so that it can be aliased."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from changeover.agents.engine.executables import find_agent
from changeover.agents.engine.typed_call import TypedCall, read_call
from changeover.agents.registry import Agent, agent_named
from changeover.cli.command import Command
from changeover.cli.options import CHAIN_OPTION, LAUNCH_OPTIONS
from changeover.core.errors import UserError, WrongCallError
from changeover.system.programs import startable

# Counts the commands of this kind above a process. Agents that call agents stay far below the limit.
_DEPTH_VARIABLE, _MAX_DEPTH = "CHANGEOVER_DEPTH", 8


def agent_command(name: str) -> Command:
    agent = agent_named(name)
    return Command(
        name=name,
        description=f"Run {agent.title} as usual, and move the work on at a limit. "
        "These options are ours. All other arguments go to the agent, and so does any option after `--`.",
        function=partial(_call_agent, agent),
        arguments=(CHAIN_OPTION, *LAUNCH_OPTIONS),
        example=f"alias {agent.executables[0]}='changeover {name}'",
        split=partial(_split, agent),
    )


def _split(agent: Agent, words: Sequence[str]) -> tuple[Sequence[str], TypedCall]:
    """Return our own options, and what the other words mean to the agent."""
    options = agent_command(agent.name).options
    valued, flags = " ".join(options(with_value=True)), " ".join(options(with_value=False))
    call = read_call(agent.launcher.command_line, words, valued, flags)
    return call.own, call


def _call_agent(agent: Agent, call: TypedCall, chain: str | None, **options: Any) -> int:
    _note_depth(agent)
    if call.wants_help:
        if executable := find_agent(agent):
            subprocess.call(startable([executable, *call.words]))
            print()
        agent_command(agent.name).parser().print_help()
        return 0
    if not call.starts_session:
        _become(agent, call.words)
    # Subcommands have left by now, before the config and the supervisor are loaded.
    from changeover.cli.standing_in import CannotStandInError, stand_in

    try:
        return stand_in(agent, call, chain, options)
    except CannotStandInError as obstacle:
        _run_alone(agent, call, str(obstacle), options)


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
