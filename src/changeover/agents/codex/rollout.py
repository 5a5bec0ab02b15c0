"""A rollout's header and lines, whichever format it is in."""

import os
from collections.abc import Iterator
from itertools import islice

from changeover.agents import session_files
from changeover.agents.codex.records import LINE, META, PAYLOAD, Line, Meta
from changeover.errors import UserError
from changeover.storage.stream import read_records

_OPENING_RECORDS = 20
_BARE = "bare"


def read_meta(path: str) -> Meta | None:
    """None if the file is no rollout, and an empty header if it is one that has lost its own."""
    for line in filter(None, islice(read_records(path, META), _OPENING_RECORDS)):
        if line.payload and line.type == "session_meta":
            return line.payload
        if line.payload and line.type in ("response_item", "event_msg", "turn_context"):
            return Meta(cwd=line.payload.cwd)
        if line.id and line.timestamp and len(line.instructions) and not line.type:
            return Meta(type=_BARE, id=line.id)
    return None


def read_lines(path: str) -> Iterator[Line | None]:
    refuse_compressed(path)
    meta = read_meta(path)
    if meta is None or meta.type != _BARE:
        return read_records(path, LINE)
    # The oldest format is bare items, with no envelope and no events.
    return (Line(payload=item) if item else None for item in read_records(path, PAYLOAD))


def refuse_compressed(path: str) -> None:
    if path.endswith(".zst"):
        raise UserError(f"{path} is compressed. Unpack it with `zstd -d`, or resume it once in Codex.")


def rollouts(folder: str, depth: int = 4) -> Iterator[os.DirEntry[str]]:
    """Every rollout under `folder`, the latest day first."""
    for entry in sorted(session_files.entries(folder), key=lambda entry: entry.name, reverse=True):
        if entry.name.endswith((".jsonl", ".jsonl.zst")):
            yield entry
        elif depth:
            yield from rollouts(entry.path, depth - 1)


def rollout_of(thread_id: str, *folders: str) -> str | None:
    if session_files.is_plain_id(thread_id):
        for folder in folders:
            for file in rollouts(folder):
                name = file.name.partition(".")[0]
                # rollout-2027-01-02T16-54-27-<id>
                if thread_id in (name[len("rollout-0000-00-00T00-00-00-") :], name[-36:]):
                    return file.path
    return None
