"""Finding and ending the processes that an agent started."""

import contextlib
import os
import time
from collections.abc import Iterable, Sequence

import psutil

GRACE_SECONDS = 3.0


def family_of(pid: int) -> list[psutil.Process]:
    """The process and its descendants. Ask before ending any: orphans lose their ancestry."""
    try:
        head = psutil.Process(pid)
        return [head, *head.children(recursive=True)]
    except psutil.Error:
        return []


def is_our_descendant(pid: int) -> bool:
    try:
        return any(parent.pid == os.getpid() for parent in psutil.Process(pid).parents())
    except (psutil.Error, ValueError, OverflowError):
        return False


def marked_processes(variable: str, value: str) -> list[psutil.Process]:
    """Every process with this in its environment, which even one that has detached itself keeps."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and process.environ().get(variable) == value:
                found.append(process)
    return found


def end_processes(processes: Sequence[psutil.Process], grace_seconds: float = GRACE_SECONDS) -> None:
    """Ask each to end, kill those that will not, and return once none runs. Reaping is the parent's job."""
    for signal_name, seconds in (("terminate", grace_seconds), ("kill", GRACE_SECONDS)):
        for process in _running(processes):
            with contextlib.suppress(psutil.Error):
                getattr(process, signal_name)()
                if process.status() == psutil.STATUS_STOPPED:
                    process.resume()  # a suspended process would not hear it
        deadline = time.monotonic() + seconds
        while _running(processes) and time.monotonic() < deadline:
            time.sleep(0.005)


def _running(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    running = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running
