"""A rollout's header and lines, whichever format it is in and however many files it spans."""

from collections.abc import Iterator
from itertools import chain, islice, takewhile

from changeover.agents.codex.places import base_file
from changeover.agents.codex.records import LINE, META, PAYLOAD, Line, Meta
from changeover.errors import UserError
from changeover.storage.stream import read_records

_OPENING_RECORDS = 20
_BARE = "bare"


def read_meta(path: str) -> Meta | None:
    """None if the file is no rollout, and an empty header if it is one that has lost its own."""
    if path.endswith(".zst"):
        raise UserError(f"{path} is compressed. Unpack it with `zstd -d`, or resume it once in Codex.")
    for line in filter(None, islice(read_records(path, META), _OPENING_RECORDS)):
        if line.payload and line.type == "session_meta":
            return line.payload
        if line.payload and line.type in ("response_item", "event_msg", "turn_context"):
            return Meta(cwd=line.payload.cwd)
        if line.id and line.timestamp and len(line.instructions) and not line.type:
            return Meta(type=_BARE, id=line.id)
    return None


def read_lines(path: str) -> Iterator[Line | None]:
    """The whole thread. In 0.177.4 a rewind or a fork starts a new file, which names the part it keeps."""
    meta = read_meta(path)
    if meta and meta.type == _BARE:
        # The oldest format is bare items, with no envelope and no events.
        return (Line(payload=item) if item else None for item in read_records(path, PAYLOAD))
    parts, paths, end = [read_records(path, LINE)], {path}, float("inf")
    while meta and (base := meta.history_base):
        earlier = base_file(path, base.thread_id)
        if earlier is None or earlier in paths:
            parts.append(iter([None]))
            break
        paths.add(earlier)
        end = min(end, base.end_ordinal_exclusive)
        parts.append(_lines_before(earlier, end))
        meta = read_meta(earlier)
    return chain.from_iterable(reversed(parts))


def read_subagent_lines(path: str) -> Iterator[Line | None]:
    """Without the copy of its parent's history that a forked subagent opens with."""
    start = (read_meta(path) or Meta()).subagent_history_start_ordinal or 0
    return (line for line in read_records(path, LINE) if line and not 0 < (line.ordinal or 0) < start)


def _lines_before(path: str, end: float) -> Iterator[Line | None]:
    return takewhile(lambda line: line is None or (line.ordinal or 0) < end, read_records(path, LINE))
