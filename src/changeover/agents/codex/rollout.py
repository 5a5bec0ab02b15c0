"""A rollout's header and lines, whichever format it is in and however many files it spans."""

import os
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from changeover.agents import session_files
from changeover.agents.codex.records import LINE, META, PAYLOAD, Line, Meta
from changeover.errors import UserError
from changeover.storage.stream import read_records

_OPENING_RECORDS = 20
_BARE = "bare"
_NAME_BEFORE_ID = len("rollout-2027-01-02T16-54-27-")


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
        earlier = next(
            (file for file in files_near(path, base.thread_id) if _own_id(file) == base.thread_id), None
        )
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


def rollouts(folder: str, depth: int = 3) -> Iterator[os.DirEntry[str]]:
    """Every rollout under `folder`, the one that was started last first."""
    for entry in sorted(session_files.entries(folder), key=lambda entry: entry.name, reverse=True):
        if entry.name.endswith((".jsonl", ".jsonl.zst")):
            yield entry
        elif depth:
            yield from rollouts(entry.path, depth - 1)


def files_in(home: str, wanted_id: str) -> Iterator[str]:
    for name in ("sessions", "archived_sessions"):
        yield from (file.path for file in rollouts(os.path.join(home, name)) if wanted_id in _ids(file.name))


def files_near(path: str, wanted_id: str) -> Iterator[str]:
    """Beside the rollout at `path`, or else in the home that holds it."""
    folder = os.path.dirname(os.path.abspath(path))
    yield from (file.path for file in rollouts(folder, 0) if wanted_id in _ids(file.name))
    for _ in range(4):
        folder, name = os.path.split(folder)
        if name in ("sessions", "archived_sessions"):
            yield from files_in(folder, wanted_id)


def _ids(name: str) -> list[str]:
    """A thread's first file is named by its id, and a later one by `<thread id>_<its own id>`."""
    return name.partition(".")[0][_NAME_BEFORE_ID:].split("_")


def _own_id(path: str) -> str:
    return _ids(os.path.basename(path))[-1]


def _lines_before(path: str, end: float) -> Iterator[Line | None]:
    return takewhile(lambda line: line is None or (line.ordinal or 0) < end, read_records(path, LINE))
