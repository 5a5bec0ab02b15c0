"""The log of our own failures, which `doctor` shows."""

from __future__ import annotations

import contextlib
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
        return f"{error.strerror}{place}. Free some space or fix the permissions, then try again."
    return redact(f"{type(error).__name__}: {error}")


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
    return [Fault(**record) for record in last_records(fault_log_file()) if record["at"] >= moment]
