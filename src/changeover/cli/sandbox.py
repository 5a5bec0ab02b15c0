"""A command that an agent runs inside its sandbox cannot write our state, so it asks the next hook to."""

import errno
import json
import os
import sys
from collections.abc import Sequence

from changeover.agents.engine.hook_events import RELAY_MARK, RELAYED_COMMANDS
from changeover.agents.registry import all_agents


def is_inside_agent() -> bool:
    return any(agent.session_variable in os.environ for agent in all_agents() if agent.session_variable)


def is_sandboxed(error: Exception) -> bool:
    is_denied = isinstance(error, OSError) and error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)
    is_first_try = "CHANGEOVER_RELAYED" not in os.environ
    return is_denied and is_inside_agent() and is_first_try and sys.argv[1] in RELAYED_COMMANDS


def relay_line(arguments: Sequence[str]) -> str:
    return (
        f"{RELAY_MARK}{json.dumps(arguments)}\n"
        "The sandbox keeps this command from writing, so Changeover's hook runs it and reports next. "
        "If no report follows, it was not done."
    )
