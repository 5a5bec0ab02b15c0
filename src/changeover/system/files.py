"""Our files, and JSON documents that carry a format version. The fast path has the basic operations."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict

from changeover.core.errors import UserError
from changeover.fastpath.files import FORMAT_VERSION as FORMAT_VERSION
from changeover.fastpath.files import PENDING_SUFFIX as PENDING_SUFFIX
from changeover.fastpath.files import make_folder as make_folder
from changeover.fastpath.files import open_private as open_private
from changeover.fastpath.files import read_bytes as read_bytes
from changeover.fastpath.files import remove as remove
from changeover.fastpath.files import stamp as stamp
from changeover.fastpath.files import write_atomically as write_atomically
from changeover.fastpath.values import parse_object
from changeover.system.stored import Json, serialize, stored_value

Document = TypeVar("Document")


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


def read_text(path: str) -> str | None:
    data = read_bytes(path)
    return None if data is None else data.decode("utf-8", "replace")


def list_folder(path: str) -> list[str]:
    """List a folder's names in order, without our temporary files and locks. A missing folder is empty."""
    names = os.listdir(path) if os.path.isdir(path) else []
    return sorted(name for name in names if not name.endswith((".tmp", ".lock", ".damaged", PENDING_SUFFIX)))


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
