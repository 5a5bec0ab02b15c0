"""The log of our own failures, which `doctor` shows."""

import contextlib
import os
import time
import traceback

from msgspec import Struct, ValidationError

from changeover.core.errors import UserError, advice_for
from changeover.fastpath.transcripts import last_records
from changeover.redaction.secrets import redact
from changeover.state.layout import fault_log_file
from changeover.system import files
from changeover.system.stored import serialize, stored_value

_MAX_LOG_BYTES = 1 << 20
_MAX_TEXT_CHARS = 8000


class Fault(Struct, frozen=True, kw_only=True):
    at: float
    where: str
    message: str
    traceback: str | None = None


def describe(error: BaseException) -> str:
    """Describe an error in one redacted line for the user."""
    if isinstance(error, UserError):
        return redact(str(error))
    if isinstance(error, OSError) and error.strerror:
        place = f": {error.filename}" if error.filename else ""
        return f"{error.strerror}{place}. {advice_for(error)}".rstrip()
    return redact(f"{type(error).__name__}: {error}")


def log_fault(where: str, error: BaseException) -> None:
    """Add an error to the log. This never raises, since the log's disk may be what failed."""
    expected = isinstance(error, UserError | OSError)
    trace = None if expected else redact("".join(traceback.format_exception(error)))[-_MAX_TEXT_CHARS:]
    fault = Fault(at=time.time(), where=where, message=describe(error)[:_MAX_TEXT_CHARS], traceback=trace)
    path = fault_log_file()
    with contextlib.suppress(OSError):
        if os.path.exists(path) and os.path.getsize(path) > _MAX_LOG_BYTES:
            os.replace(path, f"{path}.old")
        files.append_line(path, serialize(fault))


def faults_since(moment: float) -> list[Fault]:
    """List the faults logged since `moment`, the newest first."""
    faults = []
    for record in last_records(fault_log_file()):
        with contextlib.suppress(ValidationError):  # one damaged line does not cost the others
            faults.append(stored_value(record, Fault))
    return [fault for fault in faults if fault.at >= moment]
