"""The console, and outliving the supervisor, on Windows."""

import contextlib
import ctypes
import signal
import sys
from collections.abc import Iterator
from ctypes import wintypes

assert sys.platform == "win32"

STOP_SIGNALS = (signal.SIGINT, signal.SIGBREAK, signal.SIGTERM)
KEYBOARD_SIGNALS = (signal.SIGINT, signal.SIGBREAK)

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.GetStdHandle.restype = _kernel.CreateJobObjectW.restype = wintypes.HANDLE
_kernel.GetCurrentProcess.restype = wintypes.HANDLE

_INPUT, _OUTPUT = -10, -11
_ESCAPE_SEQUENCES = 0x4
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


def save_modes() -> list[int]:
    modes = [wintypes.DWORD(), wintypes.DWORD()]
    for stream, mode in zip((_INPUT, _OUTPUT), modes, strict=True):
        _kernel.GetConsoleMode(_handle(stream), ctypes.byref(mode))
    saved = [modes[0].value, modes[1].value | _ESCAPE_SEQUENCES]
    _kernel.SetConsoleMode(_handle(_OUTPUT), saved[1])
    return saved


def restore_modes(modes: list[int]) -> None:
    for stream, mode in zip((_INPUT, _OUTPUT), modes, strict=True):
        _kernel.SetConsoleMode(_handle(stream), mode)
    _kernel.FlushConsoleInputBuffer(_handle(_INPUT))


def idle_seconds() -> float:
    """A console keeps no time of its last key, so this is the whole desktop's. Unknown counts as typing."""
    last_input = (wintypes.DWORD * 2)(8, 0)  # LASTINPUTINFO: its own size, and a tick count
    if not ctypes.WinDLL("user32").GetLastInputInfo(last_input):
        return 0
    return wintypes.DWORD(_kernel.GetTickCount() - last_input[1]).value / 1000


def follow_suspension(pid: int) -> None:
    """Windows has no job control."""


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
