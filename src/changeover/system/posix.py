"""Signals, job control, and outliving the supervisor, on Linux and macOS."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator

assert sys.platform != "win32"

import psutil  # noqa: E402

STOP_SIGNALS = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)
KEYBOARD_SIGNALS = (signal.SIGINT, signal.SIGQUIT)


def last_input_at(process: psutil.Process) -> float | None:
    """When a process's terminal last gave it input. The system notes that only to within 8 seconds."""
    with contextlib.suppress(psutil.Error, OSError):
        if path := process.terminal():
            return os.stat(path).st_atime
    return None


@contextlib.contextmanager
def no_orphans(run_folder: str) -> Iterator[None]:
    """If we are killed inside this block, the reaper ends our agent. Until then it is only a shell."""
    reaper = [sys.executable, "-P", "-m", "changeover.supervisor.reaper", run_folder]
    argv = ["/bin/sh", "-c", 'read -r done || exec "$@"', "sh", *reaper]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, bufsize=0, start_new_session=True) as guard:
        try:
            yield
        finally:
            guard.communicate(b"done\n")
