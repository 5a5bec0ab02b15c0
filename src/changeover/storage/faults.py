"""The log of our own failures, which `doctor` shows."""

from __future__ import annotations

import contextlib
import errno
import os
import time
import traceback

from changeover.errors import UserError
from changeover.record import Record
from changeover.redaction.secrets import redact
from changeover.storage import files
from changeover.storage.fastjson import serialize
from changeover.storage.jsonl import last_records
from changeover.storage.layout import fault_log_file

_MAX_LOG_BYTES = 1 << 20
_MAX_TEXT_CHARS = 8000
# By the error's name, because not every system has each number.
_ADVICE = {
    ("ENOSPC", "EDQUOT"): "Free some space, then try again.",
    ("EACCES", "EPERM"): "Fix the permissions, then try again.",
    ("EROFS",): "Make the disk writable, or choose a folder on another.",
    ("ENOENT",): "Check the path: it may have been moved or deleted.",
    ("ENOTDIR", "EEXIST"): "A file is where a folder should be. Move it away, then try again.",
    ("EISDIR",): "A folder is where a file should be. Move it away, then try again.",
    ("ELOOP",): "Fix the symbolic link that leads back to itself.",
    ("ENAMETOOLONG",): "Use a shorter path.",
    ("EFBIG",): "Raise the limit on a file's size (`ulimit -f`).",
    ("EMFILE", "ENFILE"): "Close some programs, or raise the limit on open files (`ulimit -n`).",
    ("ENOMEM", "EAGAIN"): "Close some programs, then try again.",
    ("E2BIG",): "Shorten the arguments or the environment.",
    ("ENOEXEC",): "Install the program again, or give the script a `#!` line.",
    ("EBUSY", "ETXTBSY"): "Try again when the other process has finished.",
    ("EIO", "ESTALE", "ENOLCK"): "Check the disk, or its connection.",
}


class Fault(Record):
    at: float
    where: str
    message: str
    traceback: str | None = None


def describe(error: BaseException) -> str:
    """One line for the user."""
    if isinstance(error, UserError):
        return redact(str(error))
    if isinstance(error, OSError) and error.strerror:
        place = f": {error.filename}" if error.filename else ""
        return f"{error.strerror}{place}. {advice_for(error)}".rstrip()
    return redact(f"{type(error).__name__}: {error}")


def advice_for(error: OSError) -> str:
    """What the user can do about `error`. Empty if we do not know, since a wrong guess misleads."""
    for names, advice in _ADVICE.items():
        if error.errno and any(error.errno == getattr(errno, name, None) for name in names):
            return advice
    return ""


def log_fault(where: str, error: BaseException) -> None:
    """Never raises: the disk that the log is on may be the fault."""
    expected = isinstance(error, UserError | OSError)
    trace = None if expected else redact("".join(traceback.format_exception(error)))[-_MAX_TEXT_CHARS:]
    fault = Fault(at=time.time(), where=where, message=describe(error)[:_MAX_TEXT_CHARS], traceback=trace)
    path = fault_log_file()
    with contextlib.suppress(OSError):
        if os.path.exists(path) and os.path.getsize(path) > _MAX_LOG_BYTES:
            os.replace(path, f"{path}.old")
        files.append_line(path, serialize(fault))


def faults_since(moment: float) -> list[Fault]:
    """Newest first."""
    faults = []
    for record in last_records(fault_log_file()):
        with contextlib.suppress(TypeError):  # one damaged line does not cost the others
            faults.append(Fault.from_json(record))
    return [fault for fault in faults if fault.at >= moment]
