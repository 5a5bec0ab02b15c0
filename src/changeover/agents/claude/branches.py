"""Rewinds and forks: the two ways in which a Claude Code conversation branches."""

import os
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from changeover.agents.claude import prompts
from changeover.agents.claude.records import ENTRY, Entry, texts_of
from changeover.system.stream import read_records

_OPENING_RECORDS = 50
START = "start"
"""Stands for the parent of a session's first record."""


class Branches:
    """Finds rewinds, for which Claude Code writes no record.

    After a rewind, the next prompt has the same parent as an earlier prompt, and replaces the turns from that
    one on. A missing parent proves nothing, because real transcripts often name one that they lack.
    """

    def __init__(self) -> None:
        self._turns = 0
        self._turns_at: dict[str | None, int] = {}
        self._last_fork: str | None = None

    def pass_through(self, entry: Entry) -> None:
        """Follow a notice or a built-in command, which may stand between a rewind and the next prompt."""
        if entry.uuid and entry.parent_uuid in self._turns_at:
            self._turns_at[entry.uuid] = self._turns_at[entry.parent_uuid]

    def cancel_turn(self) -> None:
        self._turns -= 1
        self._turns_at.pop(self._last_fork, None)

    def start_turn(self, parent: str | None) -> int:
        """Return how many turns a prompt replaces. `parent` is None if it is not in the file."""
        kept = self._turns_at.get(parent, self._turns)
        replaced = max(0, self._turns - kept)
        while replaced and next(reversed(self._turns_at.values())) > kept:
            self._turns_at.popitem()
        self._turns -= replaced
        self._last_fork = parent
        if parent:
            self._turns_at[parent] = self._turns
        self._turns += 1
        return replaced


def read_entries(path: str) -> Iterator[Entry | None]:
    """Read a session's records, after those that it left behind in the session that it was forked from.

    A fork copies only what follows the last compaction, whose summary names the file that has the rest.
    """
    parts = [read_records(path, ENTRY), *(_entries_before(*origin) for origin in origins(path))]
    return chain.from_iterable(reversed(parts))


def origins(path: str) -> Iterator[tuple[str, str]]:
    """Yield each file that the session descends from, the nearest first, with the record where it left."""
    paths = {os.path.abspath(path)}
    while (origin := _origin(path)) and origin[0] not in paths:
        path = origin[0]
        paths.add(path)
        yield origin


def _origin(path: str) -> tuple[str, str] | None:
    opening = filter(None, islice(read_records(path, ENTRY), _OPENING_RECORDS))
    first = next((entry for entry in opening if entry.type in ("user", "assistant")), None)
    if not (first and first.is_compact_summary and first.message and first.parent_uuid):
        return None
    name = prompts.transcript_name("\n".join(texts_of(first.message.content)))
    origin = os.path.join(os.path.dirname(os.path.abspath(path)), name)
    return (origin, first.parent_uuid) if name.endswith(".jsonl") and os.path.isfile(origin) else None


def _entries_before(path: str, boundary: str) -> Iterator[Entry | None]:
    return takewhile(lambda entry: entry is None or entry.uuid != boundary, read_records(path, ENTRY))
