"""A session's records, with those that it left behind in the session that it was forked from."""

import os
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from changeover.agents.claude import wording
from changeover.agents.claude.records import ENTRY, Entry, texts_of
from changeover.storage.stream import read_records

_OPENING_RECORDS = 50


def read_entries(path: str) -> Iterator[Entry | None]:
    """A fork copies only what follows the last compaction. That summary names the file with the rest."""
    parts, paths = [read_records(path, ENTRY)], {os.path.abspath(path)}
    while (origin := _origin(path)) and origin[0] not in paths:
        path, boundary = origin
        paths.add(path)
        parts.append(_entries_before(path, boundary))
    return chain.from_iterable(reversed(parts))


def _origin(path: str) -> tuple[str, str] | None:
    opening = filter(None, islice(read_records(path, ENTRY), _OPENING_RECORDS))
    first = next((entry for entry in opening if entry.type in ("user", "assistant")), None)
    if not (first and first.is_compact_summary and first.message and first.parent_uuid):
        return None
    name = wording.transcript_name("\n".join(texts_of(first.message.content)))
    origin = os.path.join(os.path.dirname(os.path.abspath(path)), name)
    return (origin, first.parent_uuid) if name.endswith(".jsonl") and os.path.isfile(origin) else None


def _entries_before(path: str, boundary: str) -> Iterator[Entry | None]:
    return takewhile(lambda entry: entry is None or entry.uuid != boundary, read_records(path, ENTRY))
