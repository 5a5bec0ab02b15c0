"""A bounded look at the two ends of a JSON Lines file that another program may be writing."""

from __future__ import annotations

import os

from changeover.fastpath.values import epoch_seconds, matches, object_at, parse_object, pick, text
from changeover.fastpath.windows import windows_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from changeover.fastpath.values import Json

# Room for several pasted screenshots between the end of a file and the record that is wanted.
SEARCH_LIMIT_BYTES = 32 << 20
_FIRST_BLOCK_BYTES = 16 << 10


def search(path: str, searches: list[Json], *, from_start: bool = False) -> Json:
    """Run an agent's searches, which `agents/engine/tables.py` describes, and return what they took."""
    found: Json = {}
    read = first_records if from_start else last_records
    for each in searches:
        markers = (marker.encode() for marker in each["markers"])
        for searched, record in enumerate(read(path, *markers, limit_bytes=each["limit_bytes"]), 1):
            rule = next((rule for rule in each["rules"] if matches(record, rule["when"])), None)
            for name, source in rule["take"].items() if rule else ():
                found.setdefault(name, pick(record, source) if isinstance(source, str) else source)
            if (rule and rule["is_last"]) or searched == each["limit_records"]:
                break
    return found


def time_in(found: Json, name: str, path: str) -> float | None:
    """The time that a search took as `name`. A record without one is as old as its file."""
    return (epoch_seconds(found[name]) or os.path.getmtime(path)) if name in found else None


def reading_in(found: Json, table: Json, path: str) -> Json:
    """What the searches showed of the account, as the fields of a `Reading`."""
    seen_at = time_in(found, "limits_at", path)
    return {
        "source": "transcript",
        "windows": windows_in(object_at(found, "limits"), table["windows"], seen_at) if seen_at else [],
        "replied_at": time_in(found, "replied_at", path),
        "model_id": text(found.get("model_id")),
        "hidden_at": time_in(found, "hidden_at", path) or 0,
    }


def first_records(
    path: str, *markers: bytes, limit_bytes: int = SEARCH_LIMIT_BYTES, start: int = 0
) -> Iterator[Json]:
    """Yield the records that contain any of `markers`, oldest first. A missing file has none."""
    return _records(first_lines(path, limit_bytes, start), markers)


def last_records(path: str, *markers: bytes, limit_bytes: int = SEARCH_LIMIT_BYTES) -> Iterator[Json]:
    """Yield the records that contain any of `markers`, newest first. A missing file has none."""
    return _records(last_lines(path, limit_bytes, markers), markers)


def _records(lines: Iterable[bytes], markers: tuple[bytes, ...]) -> Iterator[Json]:
    for line in lines:
        wanted = not markers or any(marker in line for marker in markers)
        if wanted and (record := parse_object(line)) is not None:
            yield record


def first_lines(path: str, limit_bytes: int, start: int) -> Iterator[bytes]:
    if not os.path.isfile(path):
        return
    with open(path, "rb", buffering=_FIRST_BLOCK_BYTES) as file:
        file.seek(start)
        while line := file.readline(limit_bytes):
            limit_bytes -= len(line)
            yield line


def last_lines(path: str, limit_bytes: int, markers: tuple[bytes, ...] = ()) -> Iterator[bytes]:
    """Yield the lines, newest first. With `markers`, stretches that hold none of them are passed over."""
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
            partial, is_split, whole = (file.read(size) + partial).partition(b"\n")
            if is_split and (not markers or any(marker in whole for marker in markers)):
                yield from reversed(whole.split(b"\n"))
        yield partial
