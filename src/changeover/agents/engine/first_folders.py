"""The folder in which each of an agent's sessions began, for an agent that files all projects together.

That folder never changes, so where there are many sessions it is cached, and each file is opened only once.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from changeover.fastpath.values import parse_object, text
from changeover.state.layout import first_folders_file
from changeover.system.files import read_bytes, write_atomically
from changeover.system.stream import open_unpacked

_GLANCE_BYTES = 4 << 10
# Most searches end among this many of the newest files, before the cache would repay its loading.
_READ_DIRECTLY = 100
# Opening this many files costs about as much as writing the cache.
_WORTH_SAVING = 300


def first_folders(home: str, paths: Sequence[str]) -> Iterator[str | None]:
    """Yield the folder that each file names at its start, or None if it names none there."""
    yield from map(_stated_folder, paths[:_READ_DIRECTLY])
    if not (rest := paths[_READ_DIRECTLY:]):
        return
    cache_file, known = first_folders_file(home), {}
    with suppress(OSError, ValueError):
        known = msgspec.json.decode(read_bytes(cache_file) or b"{}", type=dict[str, str])
    new = {}
    try:
        for path in rest:
            if path not in known and (folder := _stated_folder(path)):
                known[path] = new[path] = folder
            yield known.get(path)
    finally:
        if len(new) >= _WORTH_SAVING:
            with suppress(OSError, ValueError):  # In an agent's sandbox the cache is read-only.
                write_atomically(cache_file, msgspec.json.encode(known).decode())


def _stated_folder(path: str) -> str | None:
    """Find the `cwd` in a file's first bytes, at a tenth of the cost of reading its header."""
    head = b""
    with suppress(OSError), open_unpacked(path) as file:
        head = file.read(_GLANCE_BYTES)
    start = head.find(b'"cwd":"')
    field = parse_object(b"{%b}" % head[start : head.find(b'"', start + 7) + 1]) if start >= 0 else None
    return text(field.get("cwd")) if field else None
