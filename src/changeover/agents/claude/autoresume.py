"""Left open at its limit, Claude Code takes the task up again after the reset (2.1.358)."""

import os
from contextlib import suppress

import psutil

from changeover.agents.engine.fields import count, epoch_seconds
from changeover.agents.engine.sessions import entries
from changeover.core.tasks import Session
from changeover.fastpath.values import parse_object
from changeover.system.files import read_bytes
from changeover.system.processes import OpenSession


def open_session(session: Session) -> OpenSession | None:
    registry = os.path.normpath(os.path.join(session.path, "..", "..", "..", "sessions"))
    for file in entries(registry):
        with suppress(OSError, psutil.Error):
            entry = (file.name.endswith(".json") and parse_object(read_bytes(file.path) or b"")) or {}
            pid, started_at = count(entry.get("pid")), epoch_seconds(entry.get("startedAt"))
            if entry.get("sessionId") == session.id and pid and started_at:
                process = psutil.Process(pid)
                # An entry outlives a kill, and its pid may since have gone to another program.
                if process.create_time() <= started_at and _is_claude(process):
                    prompted_at = epoch_seconds(entry.get("promptedAt")) or started_at
                    return OpenSession(process, entry.get("status") == "busy", prompted_at)
    return None


def _is_claude(process: psutil.Process) -> bool:
    return any("claude" in word for word in process.cmdline()[:2])
