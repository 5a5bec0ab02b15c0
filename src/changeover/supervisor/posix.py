"""The terminal, job control, and outliving the supervisor, on Linux and macOS."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

assert sys.platform != "win32"

import termios  # noqa: E402

import psutil  # noqa: E402

STOP_SIGNALS = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)
KEYBOARD_SIGNALS = (signal.SIGINT, signal.SIGQUIT)


def save_modes() -> list[Any]:
    return termios.tcgetattr(0)


def restore_modes(modes: list[Any]) -> None:
    with contextlib.suppress(termios.error, OSError):  # the terminal may have been closed
        if os.tcgetpgrp(0) == os.getpgrp():  # from the background this would suspend us
            termios.tcsetattr(0, termios.TCSAFLUSH, modes)


def idle_seconds() -> float:
    return time.time() - os.fstat(0).st_atime


def follow_suspension(pid: int) -> None:
    """An agent that suspends only itself would hang the terminal. Stop with it, and wake it with us."""
    with contextlib.suppress(psutil.Error, ChildProcessError, ProcessLookupError):
        if _is_suspended(pid):
            os.kill(os.getpid(), signal.SIGTSTP)
            os.kill(pid, signal.SIGCONT)


def _is_suspended(pid: int) -> bool:
    if sys.platform == "darwin":  # no `waitid` before Python 3.13
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    # Asked at every poll, where reading /proc would double an idle run's cost.
    return os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None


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
