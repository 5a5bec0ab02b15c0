"""Private files that are replaced whole, and JSON documents that carry a format version."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict

from changeover.core.errors import UserError
from changeover.system.fastjson import Json, parse_object, serialize
from changeover.system.stored import stored_value

Document = TypeVar("Document")
Result = TypeVar("Result")

FORMAT_VERSION = 1
# Names the folder, beside a document, of the changes that wait for its lock.
PENDING_SUFFIX = ".pending"
# For a moment, Windows refuses to replace or delete a file that is open, and to open one being replaced.
_SHARING_RETRIES = 100 if sys.platform == "win32" else 0


def make_folder(path: str) -> None:
    """Create `path` and its parents for this user alone. `os.makedirs` would leave the parents open."""
    if os.path.isdir(path):
        return
    if (parent := os.path.dirname(path)) != path:
        make_folder(parent)
    os.makedirs(path, 0o700, exist_ok=True)


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open` that creates the file, and its folder, for this user alone."""
    make_folder(os.path.dirname(path))
    return os.open(path, flags, 0o600)


def write_atomically(path: str, content: str | bytes, *, durable: bool = False, mode: int = 0o600) -> None:
    """Replace `path`, so that a reader sees all of the old content or all of the new.

    A `durable` write also survives a power cut. Use it for what cannot be worked out again.
    """
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(temporary, "xb", opener=open_private) as file:
            file.write(content.encode("utf-8", "replace") if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if mode != 0o600:
            os.chmod(temporary, mode)
        _retry_while_shared(lambda: os.replace(temporary, path))
    except BaseException:
        remove(temporary)
        raise


def append_line(path: str, line: str) -> None:
    """Append in one write, so that lines from several processes do not mix."""
    with open(path, "ab", buffering=0, opener=open_private) as file:
        data = line.encode("utf-8", "replace") + b"\n"
        if sys.platform == "win32":  # there an append is a seek and then a write
            from changeover.system.locks import Lock

            with Lock(path):
                file.write(data)
        else:
            file.write(data)


def read_bytes(path: str) -> bytes | None:
    try:
        with _retry_while_shared(lambda: open(path, "rb", buffering=0)) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_text(path: str) -> str | None:
    data = read_bytes(path)
    return None if data is None else data.decode("utf-8", "replace")


def remove(path: str) -> None:
    if os.path.lexists(path):
        try:
            _retry_while_shared(lambda: os.remove(path))
        except FileNotFoundError:
            return


def list_folder(path: str) -> list[str]:
    """List a folder's names in order, without our temporary files and locks. A missing folder is empty."""
    names = os.listdir(path) if os.path.isdir(path) else []
    return sorted(name for name in names if not name.endswith((".tmp", ".lock", ".damaged", PENDING_SUFFIX)))


def stamp(path: str) -> list[int] | None:
    """Return a value that changes whenever the file does, or None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_mtime_ns, status.st_size, status.st_ino]


def save_document(path: str, value: Struct | Json, *, durable: bool = False) -> None:
    fields = value if isinstance(value, dict) else asdict(value)
    write_atomically(path, serialize({"version": FORMAT_VERSION, **fields}), durable=durable)


def load_value(path: str, kind: type[Document]) -> Document | None:
    """Read a document that holds one `Struct`."""
    return load_document(path, lambda fields: stored_value(fields, kind))


def load_document(path: str, build: Callable[[Json], Document]) -> Document | None:
    """Read what `save_document` wrote. A damaged file is set aside, where `doctor` finds it."""
    data = read_bytes(path)
    if data is None:
        return None
    fields = parse_object(data) or {}
    try:
        if fields.pop("version") > FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer Changeover. Upgrade Changeover to read it.")
        return build(fields)
    except (KeyError, TypeError, ValueError):
        write_atomically(f"{path}.damaged", data)
        if read_bytes(path) == data:  # otherwise another process has just written a sound one
            remove(path)
        return None


def _retry_while_shared(action: Callable[[], Result]) -> Result:
    """Run `action`, retrying for a second on Windows while another process has the file open."""
    for _ in range(_SHARING_RETRIES):
        try:
            return action()
        except PermissionError:
            time.sleep(0.01)
    return action()
