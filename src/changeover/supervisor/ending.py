"""Ending an agent, and no more than its own exit would.

A server that it happened to start, such as tmux or Docker, has detached itself and may hold the user's
other work, so it lives on.
"""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise

import psutil

from changeover.agents.engine.commands import is_own_command
from changeover.redaction.secrets import redact
from changeover.redaction.terminal_text import one_line
from changeover.state.run import RUN_VARIABLE
from changeover.system.processes import (
    GRACE_SECONDS,
    command_line_of,
    end_processes,
    family_of,
    has_not_detached,
    marked_processes,
    running,
    session_of,
    wait_for_end,
)

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell", "cmd")
_SCRIPT_OPTIONS = ("-c", "-lc", "-command", "/c")
# Agents run these for their own screen, with no shell around them.
_AGENTS_OWN_PROGRAMS = ("git", "gh", "rg")
_COMMAND_CHARS = 200
# An agent ends its jobs as it exits, and they need a moment to go.
_JOBS_SECONDS = 0.5
_TOOLS_GRACE_SECONDS = 1
_ORPHAN_GRACES_SECONDS = (1, 0, 0, 0)


def end_agent(agent: psutil.Process) -> list[str]:
    """End a running agent. Returns the commands, redacted, of the jobs that ended with it."""
    return ended_among(_end([agent], GRACE_SECONDS))


def ended_among(jobs: dict[psutil.Process, str]) -> list[str]:
    """The commands of those that have not outlived their agent."""
    wait_for_end(list(jobs), _JOBS_SECONDS)
    return [command for job, command in jobs.items() if not running([job])]


def end_orphans(run_folder: str) -> None:
    """End what is left of a run's agent when its parent is gone, so that ancestry no longer leads to it.

    It looks again after each round, because a process can start another as it ends.
    """
    for grace_seconds in _ORPHAN_GRACES_SECONDS:
        attached = list(filter(has_not_detached, marked_processes(RUN_VARIABLE, run_folder)))
        if not attached:
            return
        _end(attached, grace_seconds)


def _end(agents: Sequence[psutil.Process], grace_seconds: float) -> dict[psutil.Process, str]:
    """End these processes and what is part of them. Returns the jobs that they had.

    A process is part of an agent if it is in the agent's terminal session, as the program behind a wrapper
    is, or in that of one of its model's scripts, which some agents leave running when a signal ends them.
    An agent leaves any other running on purpose, unless it is killed before it can end them.
    """
    families = [family_of(agent.pid) for agent in agents]
    jobs = {job: command for family in families for job, command in _jobs_in(family).items()}
    scripts = (job for job in jobs if _script_in(command_line_of(job)) is not None)
    # A session's id is the pid of the process that began it.
    sessions = {*(session_of(agent.pid) for agent in agents), *(script.pid for script in scripts)}
    # End the agents before their tools. Otherwise they would see them fail, and react to that.
    has_tidied_up = end_processes(agents, grace_seconds)
    rest = [p for family in families for p in family if not has_tidied_up or session_of(p.pid) in sessions]
    end_processes(rest, min(grace_seconds, _TOOLS_GRACE_SECONDS))
    return jobs


def jobs_of(agent: psutil.Process) -> dict[psutil.Process, str]:
    """The commands that an agent has running for its model, without its hooks and its MCP servers."""
    return _jobs_in(family_of(agent.pid))


def _jobs_in(family: Sequence[psutil.Process]) -> dict[psutil.Process, str]:
    children: dict[int, list[psutil.Process]] = {}
    for process in family[1:]:
        with contextlib.suppress(psutil.Error):
            children.setdefault(process.ppid(), []).append(process)
    return dict(_jobs_under(family[0], children)) if family else {}


def _jobs_under(
    parent: psutil.Process, children: dict[int, list[psutil.Process]]
) -> Iterator[tuple[psutil.Process, str]]:
    """Yield the jobs below a process. A job is known by its shell, or by its own terminal session."""
    parents_argv = command_line_of(parent)
    for process in children.get(parent.pid, ()):
        argv = command_line_of(process)
        script = _script_in(argv)
        # Between fork and exec, a child still shows its parent's command line.
        if argv == parents_argv or (script is None and session_of(process.pid) != process.pid):
            yield from _jobs_under(process, children)
        elif argv and os.path.basename(argv[0]) not in _AGENTS_OWN_PROGRAMS:
            command = script or shlex.join(argv)
            if not is_own_command(command):
                yield process, one_line(redact(command), _COMMAND_CHARS)


def _script_in(argv: Sequence[str]) -> str | None:
    """What a shell is told to run. A sandbox's arguments may come first, and an agent's preamble inside.

    The command is the last argument: either the script itself, or the argument of a script that runs it.
    """
    argv = [word for word in argv if word != "--"]
    if not any(os.path.basename(word).lower().removesuffix(".exe") in _SHELLS for word in argv[:-2]):
        return None
    if not any(word.lower() in _SCRIPT_OPTIONS for word in argv[-3:-1]):
        return None
    # A preamble can end by replacing its shell with another, which runs the command.
    for found in re.finditer(r"(?m)^exec ", argv[-1]):
        with contextlib.suppress(ValueError):
            if len(words := shlex.split(argv[-1][found.end() :])) == 3 and (script := _script_in(words)):
                return script
    with contextlib.suppress(ValueError):
        if evaluated := [word for before, word in pairwise(shlex.split(argv[-1])) if before == "eval"]:
            return evaluated[-1]
    return argv[-1]
