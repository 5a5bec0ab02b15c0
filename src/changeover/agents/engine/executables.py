"""Finds an agent's own program on the PATH."""

import os
import re
from collections.abc import Iterator

from changeover.agents.registry import Agent
from changeover.system.programs import find_program

_WRAPPER_BYTES = 8 << 10


def find_agent(agent: Agent, path: str | None = None) -> str | None:
    """A script of the same name that calls us, as an alias would, is passed over. It would never end."""
    if not agent.executables:
        return None
    own, *shared = agent.executables
    namesakes = (found for name in shared for found in _programs(name, path))
    leading_to_it = (found for found in namesakes if own in os.path.realpath(found).split(os.sep))
    return next((found for found in _programs(own, path) if not _calls_us(found, agent)), None) or next(
        leading_to_it, None
    )


def _programs(name: str, path: str | None) -> Iterator[str]:
    for folder in (path or os.environ.get("PATH", os.defpath)).split(os.pathsep):
        if found := find_program(name, folder or os.curdir):
            yield found


def _calls_us(program: str, agent: Agent) -> bool:
    try:
        with open(program, "rb") as file:
            start = file.read(_WRAPPER_BYTES)
    except OSError:
        return False
    # The command is `run`, the agent's name, or a name that the script works out, as in `$(basename "$0")`.
    call = rf"""^[^#\n]*changeover(\.exe)?["'}}]*,?[ \t]+["']?((run|{agent.name})\b|\$|%)"""
    is_script = b"\0" not in start and b"changeover" in start.lower()
    return is_script and re.search(call.encode(), start, re.IGNORECASE | re.MULTILINE) is not None
