"""Finds the passages that best match a query's terms, in a time that hardly grows with the index."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from changeover.memory.terms import unspaced
from changeover.redaction.terminal_text import one_line

# BM25 scores every match, so only the terms that fit in this many matches are scored.
_SCORED_MATCHES = 3000
_SHORTEST_PREFIX = 4
_SPEAKERS = {"user": "user to {agent}", "agent": "{agent}"}


class Hit(Struct, frozen=True):
    """A passage, with who said it, when and where."""

    text: str
    role: str
    agent: str | None
    session: str | None
    at: float | None
    path: str
    """The transcript, the notes, or a memory file's name in the project."""
    line: int | None

    @property
    def source(self) -> str:
        """Who, when and where, on one line."""
        if self.line:
            return one_line(f"{self.path}:{self.line}", 200)
        who = _SPEAKERS.get(self.role, "{role} by {agent}") if self.agent else "{role}"
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.at))
        where = f" · session {self.session}" if self.session else ""
        return one_line(f"{who.format(role=self.role, agent=self.agent)} · {when}{where}", 200)


def best_matches(
    database: sqlite3.Connection, terms: Sequence[str], count: int, condition: str = "true"
) -> list[int]:
    """The ids of up to `count` passages, the best first. `condition` is SQL about `words.rowid`."""
    rare, common = _by_frequency(database, terms)
    found: dict[int, None] = {}
    for match, order in _searches(rare, common):
        rows = database.execute(
            f"SELECT rowid FROM words WHERE words MATCH ? AND {condition} ORDER BY {order} LIMIT ?",
            (match, count),
        )
        found |= dict.fromkeys(passage for (passage,) in rows)
        if len(found) >= count:
            break
    return list(found)[:count]


def hits_for(database: sqlite3.Connection, passages: Iterable[int]) -> Iterator[Hit]:
    """What was said twice is shown once."""
    seen = set()
    for passage in passages:
        rows = database.execute(
            """SELECT text, role, agent, session, coalesce(at, changed_at), place, line
            FROM passages JOIN sources ON sources.id = source WHERE passages.id = ?""",
            (passage,),
        )
        for text, *rest in rows:
            if text not in seen:
                seen.add(text)
                yield Hit(unspaced(text), *rest)


def _searches(rare: list[str], common: list[str]) -> Iterator[tuple[str, str]]:
    """Passages with every term, then BM25 over the rare terms, then fewer and fewer of the common ones."""
    if common:
        yield " AND ".join(rare + common), "rowid DESC"
    if rare:
        yield " OR ".join(rare), "bm25(words), rowid DESC"
    size = len(common) if rare else len(common) - 1
    while size > 0:
        yield " AND ".join(common[:size]), "rowid DESC"
        size = size * 2 // 3


def _by_frequency(database: sqlite3.Connection, terms: Sequence[str]) -> tuple[list[str], list[str]]:
    """The terms that occur, quoted and the rarest first: those that can be scored, and the others."""
    rare: list[str] = []
    common: list[str] = []
    total = 0
    for matches, _, phrase in sorted(_frequency(database, term) for term in terms):
        total += matches
        if matches:
            (rare if total <= _SCORED_MATCHES else common).append(phrase)
    return rare, common


def _frequency(database: sqlite3.Connection, term: str) -> tuple[int, int, str]:
    """Counting stops early, and then the rarer term is the one that got further through the index.

    A word that never occurs is tried as the start of one, so that `postgres` finds `PostgreSQL`.
    """
    for phrase in [f'"{term}"', f'"{term}"*'][: 2 if len(term) >= _SHORTEST_PREFIX else 1]:
        matches, reached = database.execute(
            "SELECT count(*), max(rowid) FROM (SELECT rowid FROM words WHERE words MATCH ? LIMIT ?)",
            (phrase, _SCORED_MATCHES + 1),
        ).fetchone()
        if matches:
            return matches, -reached, phrase
    return 0, 0, term
