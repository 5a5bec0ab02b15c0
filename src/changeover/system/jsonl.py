"""A bounded look at either end of a JSON Lines file that another program may be writing."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from changeover.system.fastjson import Json, parse_object

# Room for several pasted screenshots between the end of a file and the record that is wanted.
SEARCH_LIMIT_BYTES = 32 << 20
_FIRST_BLOCK_BYTES = 16 << 10


def first_records(
    path: str, *markers: bytes, limit_bytes: int = SEARCH_LIMIT_BYTES, start: int = 0
) -> Iterator[Json]:
    """Yield the records that contain any of `markers`, oldest first. A missing file has none."""
    return _records(_lines_forwards(path, limit_bytes, start), markers)


def last_records(path: str, *markers: bytes, limit_bytes: int = SEARCH_LIMIT_BYTES) -> Iterator[Json]:
    """Yield the records that contain any of `markers`, newest first. A missing file has none."""
    return _records(_lines_backwards(path, limit_bytes), markers)


def _records(lines: Iterable[bytes], markers: tuple[bytes, ...]) -> Iterator[Json]:
    for line in lines:
        wanted = not markers or any(marker in line for marker in markers)
        if wanted and (record := parse_object(line)) is not None:
            yield record


def _lines_forwards(path: str, limit_bytes: int, start: int) -> Iterator[bytes]:
    if not os.path.isfile(path):
        return
    with open(path, "rb", buffering=_FIRST_BLOCK_BYTES) as file:
        file.seek(start)
        while line := file.readline(limit_bytes):
            limit_bytes -= len(line)
            yield line


def _lines_backwards(path: str, limit_bytes: int) -> Iterator[bytes]:
    if not os.path.isfile(path):
        return
    with open(path, "rb", buffering=0) as file:
        position = file.seek(0, os.SEEK_END)
        stop = max(0, position - limit_bytes)
        partial = b""
        while position > stop:
            # Growing with the unfinished line keeps a very long one linear.
            size = min(max(_FIRST_BLOCK_BYTES, len(partial)), position - stop)
            position = file.seek(position - size)
            partial, *lines = (file.read(size) + partial).split(b"\n")
            yield from reversed(lines)
        yield partial
