"""Which session a running Codex has open, without asking a hook."""

import os
from contextlib import suppress
from fnmatch import fnmatch

import psutil

from changeover.agents.codex.transcript import session_at
from changeover.agents.engine.launching import Launch
from changeover.core.errors import UserError


def session_of(launch: Launch, process: psutil.Process) -> str | None:
    """Find the latest of the rollouts that the process holds open, as it does with no daemon (0.177.4)."""
    paths = (file.path for file in process.open_files())
    rollouts = [path for path in paths if fnmatch(os.path.basename(path), "rollout-*.jsonl")]
    for path in sorted(rollouts, key=os.path.getmtime, reverse=True):
        with suppress(UserError):  # It is a subagent's.
            if session := session_at(path):
                return session.id
    return None
