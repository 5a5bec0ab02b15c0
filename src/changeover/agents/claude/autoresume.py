"""Left open at its limit, Claude Code takes the task up again after the reset (2.1.358)."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress

import psutil

from changeover.agents.engine.sessions import entries
from changeover.core.tasks import Session
from changeover.fastpath.values import count, epoch_seconds, parse_object, text
from changeover.system.files import read_bytes
from changeover.system.processes import OpenSession
from changeover.system.stored import Json


def open_session(session: Session) -> OpenSession | None:
    for entry in registry_entries(session):
        pid, started_at = count(entry.get("pid")), epoch_seconds(entry.get("startedAt"))
        if not (pid and started_at and has_our_pids(entry)):
            continue
        with suppress(OSError, psutil.Error):
            process = psutil.Process(pid)
            # An entry outlives a kill, and its pid may since have gone to another program.
            if process.create_time() <= started_at and _is_claude(process):
                prompted_at = epoch_seconds(entry.get("promptedAt")) or started_at
                return OpenSession(process, entry.get("status") == "busy", prompted_at)
    return None


def registry_entries(session: Session) -> Iterator[Json]:
    """What its registry of live sessions says of each process that has had `session` open."""
    for file in entries(os.path.normpath(os.path.join(session.path, "..", "..", "..", "sessions"))):
        with suppress(OSError):
            entry = (file.name.endswith(".json") and parse_object(read_bytes(file.path) or b"")) or {}
            if entry.get("sessionId") == session.id:
                yield entry


def has_our_pids(entry: Json) -> bool:
    """Whether an entry's pid means the same here. Containers that share a registry each count from 1."""
    domain = text(entry.get("pidDomain")) or ""  # On Linux it is `linux:MACHINE:pid:[NAMESPACE]`.
    if sys.platform == "linux":
        with suppress(OSError):
            return not domain or domain.endswith(os.readlink("/proc/self/ns/pid"))
    return not domain.startswith("linux:")


def _is_claude(process: psutil.Process) -> bool:
    return any("claude" in word for word in process.cmdline()[:2])
