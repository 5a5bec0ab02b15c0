"""Which session a running Claude Code has open, without asking a hook."""

import os

import psutil

from changeover.agents.claude import AGENT
from changeover.agents.engine.fields import text
from changeover.agents.engine.launching import Launch
from changeover.system.fastjson import parse_object
from changeover.system.files import read_bytes


def session_of(launch: Launch, process: psutil.Process) -> str | None:
    """Read the process's entry in the registry of live sessions, which follows `/clear` (2.1.358)."""
    path = os.path.join(AGENT.home(launch.env), "sessions", f"{process.pid}.json")
    # An entry outlives a kill, so one that is older than the process was another program's.
    if not os.path.isfile(path) or os.path.getmtime(path) < process.create_time() - 1:
        return None
    return text((parse_object(read_bytes(path) or b"") or {}).get("sessionId"))
