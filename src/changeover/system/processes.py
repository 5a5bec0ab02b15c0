"""Finding and ending the processes that an agent started."""

import contextlib
import os
import sys
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import psutil

GRACE_SECONDS = 3.0
_SAME_MOMENT_SECONDS = 0.2
# Holds the id of the terminal session in which an agent was started. A server that detaches leaves it.
SESSION_VARIABLE = "CHANGEOVER_TERMINAL_SESSION"


class OpenSession(NamedTuple):
    """A running agent that has a session open."""

    process: psutil.Process
    is_busy: bool
    prompted_at: float
    """When the user last sent it a prompt."""


def family_of(pid: int) -> list[psutil.Process]:
    """The process and its descendants. Ask before ending any: orphans lose their ancestry."""
    try:
        head = psutil.Process(pid)
        return [head, *head.children(recursive=True)]
    except psutil.Error:
        return []


def started_along_with_us() -> list[psutil.Process]:
    """The processes that our parent started at the same moment as this one. A shell in between is skipped."""
    with contextlib.suppress(psutil.Error):
        ours = psutil.Process()
        since = ours.create_time() - _SAME_MOMENT_SECONDS
        for parent in ours.parents():
            if parent.create_time() < since:
                return [
                    child for child in parent.children() if child != ours and child.create_time() >= since
                ]
            ours = parent
    return []


def is_our_descendant(pid: int) -> bool:
    try:
        return any(parent.pid == os.getpid() for parent in psutil.Process(pid).parents())
    except (psutil.Error, ValueError, OverflowError):
        return False


def files_open_in_descendants() -> list[str]:
    paths: list[str] = []
    for process in family_of(os.getpid())[1:]:
        with contextlib.suppress(psutil.Error, OSError):
            paths += [file.path for file in process.open_files()]
    return paths


def command_line_of(process: psutil.Process) -> list[str]:
    """Return a process's arguments, or none if they cannot be read."""
    try:
        return process.cmdline()
    except (psutil.Error, OSError, SystemError):
        return []


def environment_of(process: psutil.Process) -> dict[str, str]:
    """Return a process's environment, or an empty one if it cannot be read.

    On macOS psutil may report that with a `SystemError` (giampaolo/psutil#2854).
    """
    try:
        return process.environ()
    except (psutil.Error, OSError, SystemError):
        return {}


def session_of(pid: int) -> int | None:
    """The terminal session that a process is in. None if it has ended, and on Windows, which has none.

    Zero is a session like any other. It is what a container shows for one that began outside it.
    """
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            return os.getsid(pid)
    return None


def session_mark() -> dict[str, str]:
    """The environment by which `has_not_detached` later knows a process that we start, and its children."""
    session = session_of(0)
    return {} if session is None else {SESSION_VARIABLE: str(session)}


def has_not_detached(process: psutil.Process) -> bool:
    """Whether a process is still in the terminal session that its environment is marked with."""
    return environment_of(process).get(SESSION_VARIABLE) == str(session_of(process.pid))


def marked_processes(variable: str, value: str) -> list[psutil.Process]:
    """Every process with this in its environment, which even one that has detached itself keeps."""
    others = (process for process in psutil.process_iter() if process.pid != os.getpid())
    return [process for process in others if environment_of(process).get(variable) == value]


def end_processes(processes: Sequence[psutil.Process], grace_seconds: float = GRACE_SECONDS) -> bool:
    """Ask each to end, and kill those that will not. Returns whether asking was enough.

    Reaping is the parent's job.
    """
    for signal_name, seconds in (("terminate", grace_seconds), ("kill", GRACE_SECONDS)):
        for process in running(processes):
            with contextlib.suppress(psutil.Error):
                getattr(process, signal_name)()
                if process.status() == psutil.STATUS_STOPPED:
                    process.resume()  # a suspended process would not hear it
        if wait_for_end(processes, seconds):
            return signal_name == "terminate"
    return False


def wait_for_end(processes: Sequence[psutil.Process], seconds: float) -> bool:
    """Returns whether all have ended in time."""
    deadline = time.monotonic() + seconds
    while running(processes):
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.005)
    return True


def running(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    alive = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive
