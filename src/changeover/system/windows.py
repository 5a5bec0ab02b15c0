"""The console, and outliving the supervisor, on Windows."""

import contextlib
import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from ctypes import wintypes

import psutil

from changeover.system.keys import Typing

assert sys.platform == "win32"

STOP_SIGNALS = (signal.SIGINT, signal.SIGBREAK, signal.SIGTERM)
KEYBOARD_SIGNALS = (signal.SIGINT, signal.SIGBREAK)

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.GetStdHandle.restype = _kernel.CreateJobObjectW.restype = wintypes.HANDLE
_kernel.GetCurrentProcess.restype = wintypes.HANDLE

_INPUT, _OUTPUT = -10, -11
_ESCAPE_SEQUENCES = 0x4
_PAUSE_IN_TYPING_SECONDS = 10
_EXTENDED_LIMITS = 9
_KILL_ON_JOB_CLOSE, _BREAKAWAY_OK = 0x2000, 0x800


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags matter."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("process_limit", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class Console:
    """Lends the console directly, so the keys are not seen. `PseudoTerminal` explains each method."""

    has_session_leader = False
    title = ""
    hides_earlier_lines = False
    last_output = b""

    def __init__(self) -> None:
        modes = [wintypes.DWORD(), wintypes.DWORD()]
        for stream, mode in zip((_INPUT, _OUTPUT), modes, strict=True):
            _kernel.GetConsoleMode(_handle(stream), ctypes.byref(mode))
        self._users_modes = [modes[0].value, modes[1].value | _ESCAPE_SEQUENCES]
        self.take_back()

    def start(
        self, argv: Sequence[str], folder: str, env: Mapping[str, str], *, piped: bool, files_folder: str
    ) -> subprocess.Popen[bytes]:
        return subprocess.Popen(argv, cwd=folder, env=env, stdin=subprocess.PIPE if piped else None)

    def take_back(self) -> None:
        for stream, mode in zip((_INPUT, _OUTPUT), self._users_modes, strict=True):
            _kernel.SetConsoleMode(_handle(stream), mode)

    def follow_suspension(self, leader: int) -> None:
        """Windows has no job control."""

    def drop_input(self) -> None:
        _kernel.FlushConsoleInputBuffer(_handle(_INPUT))

    def typing(self) -> Typing:
        """A console keeps no time of its last key, so recent input in any window counts as a draft."""
        last_input = (wintypes.DWORD * 2)(8, 0)  # LASTINPUTINFO: its own size, and a tick count
        if not ctypes.WinDLL("user32").GetLastInputInfo(last_input):
            return Typing()
        idle_seconds = wintypes.DWORD(_kernel.GetTickCount() - last_input[1]).value / 1000
        return Typing(time.time() - idle_seconds, has_draft=idle_seconds < _PAUSE_IN_TYPING_SECONDS)

    def set_queue_key(self, key: str | None) -> None:
        """A console does not show us the keys."""

    def take_draft(self) -> str:
        return ""

    def hold_keys(self) -> None:
        """Drop pending keys, which a console cannot hold. A stray `y` would answer the next agent."""
        self.drop_input()

    def release_keys(self, *, is_listening: bool) -> None:
        """Do nothing, because a console holds no keys."""


def last_input_at(process: psutil.Process) -> float | None:
    """Unknown: a console keeps no such time."""
    return None


@contextlib.contextmanager
def no_orphans(run_folder: str) -> Iterator[None]:
    """If we are killed inside this block, Windows closes our job, which ends everything that we started."""
    job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
    _limit(job, _KILL_ON_JOB_CLOSE | _BREAKAWAY_OK)
    _kernel.AssignProcessToJobObject(job, wintypes.HANDLE(_kernel.GetCurrentProcess()))
    try:
        yield
    finally:
        _limit(job, _BREAKAWAY_OK)


def _limit(job: wintypes.HANDLE, flags: int) -> None:
    limits = _JobLimits(flags=flags)
    _kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))


def _handle(stream: int) -> wintypes.HANDLE:
    return wintypes.HANDLE(_kernel.GetStdHandle(stream))
