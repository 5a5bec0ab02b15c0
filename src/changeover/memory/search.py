"""Searches the index, for `recall` and for a handoff.

A query becomes terms, the terms find and rank passages, and each passage is returned as a hit. The time that
this takes hardly grows with the index.
"""

from __future__ import annotations

import re
import sqlite3
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct

from changeover.core.tasks import Task
from changeover.memory.database import (
    ERRORS,
    MIGRATIONS,
    UNSPACED_SCRIPTS,
    open_for_reading,
    open_in_memory,
    store,
    unspaced,
    version,
)
from changeover.memory.denied_files import DeniedFiles
from changeover.memory.files import clean
from changeover.memory.index import with_current_index
from changeover.memory.repository import oldest_kept, open_repository
from changeover.memory.sources import file_sources, possible_commands
from changeover.project.workspace import Workspace
from changeover.redaction.terminal_text import one_line

if TYPE_CHECKING:
    from changeover.memory.semantic import Embedder

Warn = Callable[[str], object]

DEFAULT_LIMIT = 10

_MAX_TERMS = 48
_MAX_PHRASE_WORDS = 8
_MAX_QUERY_CHARS = 20_000
# A run of anything but spaces and punctuation. `\w` would cut words at the combining marks of Indic scripts.
_WORD = (
    r"[^\s\x00-/:-@\[-`{-\xa9\xab\xbb\xbf\u2000-\u206f\u3000-\u3004\u3008-\u303f\uff01-\uff0f\uff1a-\uff1f]+"
)
_STOP_WORDS = frozenset(
    """a about again all also am an and any are as at be because been but by can could d did didn do does
    doesn don for from had has have he her here him his how i if in into is isn it its just ll m me my no not
    now of on or our please re s she should so some t than that the their them then there these they this
    those to us ve was we were what when where which who why will with would you your""".split()  # noqa: SIM905
)

# BM25 scores every match, so only the terms that fit in this many matches are scored.
_SCORED_MATCHES = 3000
_SHORTEST_PREFIX = 4
_SPEAKERS = {"user": "user to {agent}", "agent": "{agent}"}
_SPARE_MATCHES = 200  # More are ranked than are wanted, because repeats and denied commands are then dropped.
_FUSION_OFFSET = 2

# How many hits a handoff is offered from files and from sessions, and how many are ranked for the latter.
_FROM_FILES = 8
_FROM_SESSIONS = 4
_SESSION_MATCHES = 40


def terms_of(query: str) -> list[str]:
    """Split a query into words and phrases, none of which has a character that is special to FTS5."""
    query = unicodedata.normalize("NFC", query[:_MAX_QUERY_CHARS]).encode("utf-8", "replace").decode()
    terms = []
    if not query.isascii():
        for run in re.findall(f"{UNSPACED_SCRIPTS}+", query):
            terms += [" ".join(run[start : start + 2]) for start in range(max(1, len(run) - 1))]
        query = re.sub(UNSPACED_SCRIPTS, " ", query)
    for compound in re.findall(f"{_WORD}(?:[-._/]{_WORD})*", query.lower()):
        words = re.findall(_WORD, compound)
        terms += [" ".join(words[:_MAX_PHRASE_WORDS]), *words]  # `cart.py` is best matched whole
    significant = [term for term in terms if term not in _STOP_WORDS]
    return list(dict.fromkeys(significant or terms))[:_MAX_TERMS]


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
    """Return the ids of up to `count` passages, the best first. `condition` is SQL about `words.rowid`."""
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
    """Yield the hit for each passage, leaving out repeats of the same text."""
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
    """Yield the FTS5 queries to try, each with its order, from the strictest to the loosest.

    First come passages with every term, then BM25 over the rare terms, then fewer and fewer common terms.
    """
    if common:
        yield " AND ".join(rare + common), "rowid DESC"
    if rare:
        yield " OR ".join(rare), "bm25(words), rowid DESC"
    size = len(common) if rare else len(common) - 1
    while size > 0:
        yield " AND ".join(common[:size]), "rowid DESC"
        size = size * 2 // 3


def _by_frequency(database: sqlite3.Connection, terms: Sequence[str]) -> tuple[list[str], list[str]]:
    """Split the terms that occur into those rare enough to score and the rest, each rarest first."""
    rare: list[str] = []
    common: list[str] = []
    total = 0
    for matches, _, phrase in sorted(_frequency(database, term) for term in terms):
        total += matches
        if matches:
            (rare if total <= _SCORED_MATCHES else common).append(phrase)
    return rare, common


def _frequency(database: sqlite3.Connection, term: str) -> tuple[int, int, str]:
    """Return a term's number of matches, a tie-breaker, and the FTS5 phrase that found them.

    Counting stops at a limit. Of two terms that reach it, the rarer is the one that got further through the
    index. A word that never occurs is tried as the start of one, so that `postgres` finds `PostgreSQL`.
    """
    whole = f'"{term}"'
    for phrase in [whole, f"{whole}*"] if len(term) >= _SHORTEST_PREFIX else [whole]:
        matches, reached = database.execute(
            "SELECT count(*), max(rowid) FROM (SELECT rowid FROM words WHERE words MATCH ? LIMIT ?)",
            (phrase, _SCORED_MATCHES + 1),
        ).fetchone()
        if matches:
            return matches, -reached, phrase
    return 0, 0, term


def recall(
    workspace: Workspace, query: str, limit: int = DEFAULT_LIMIT, warn: Warn = lambda _: None
) -> list[Hit]:
    """Search the repository, best hits first. `warn` is told if the search by meaning falls short."""
    model = _load_model(warn) if workspace.config.memory.semantic else None
    repository = open_repository(workspace)
    denied = DeniedFiles(workspace, other_roots=repository.other_roots)

    def answer(database: sqlite3.Connection) -> list[Hit]:
        if model and (waiting := model.catch_up(database)):
            warn(
                f"{waiting} older passages are matched by keyword only. Each `recall` takes in more of them."
            )
        return search(database, query, limit, model, denied)

    return with_current_index(workspace, repository, denied, answer)


def search(
    database: sqlite3.Connection,
    query: str,
    limit: int,
    model: Embedder | None = None,
    denied: DeniedFiles | None = None,
) -> list[Hit]:
    """Search an open index by keyword and, if there is a `model`, by meaning too."""
    terms, count = terms_of(query), limit + _SPARE_MATCHES
    passages = best_matches(database, terms, count)
    if model and terms:
        passages = _fuse(passages, model.nearest(database, clean(query), count))
    # Sessions are judged now and not when they are indexed, because a rule can be added or lifted later.
    allowed = (passage for passage in passages if not (denied and _shows_hidden(database, passage, denied)))
    return list(islice(hits_for(database, allowed), limit))


def _shows_hidden(database: sqlite3.Connection, passage: int, denied: DeniedFiles) -> bool:
    """Whether the passage is any part of a command that may name a denied file, or of its output."""
    parts = database.execute(
        """SELECT part.text FROM passages AS hit JOIN passages AS part USING (source, digest)
        WHERE hit.id = ? AND hit.role = 'command' ORDER BY part.id""",
        (passage,),
    ).fetchall()
    if not parts:
        return False
    commands = possible_commands([unspaced(text) for (text,) in parts])
    return commands is None or any(map(denied.names_hidden, commands))


def as_text(hits: Sequence[Hit]) -> str:
    """Show each hit under its source, quoted so that no hit can pose as another."""
    return "\n\n".join("\n> ".join([hit.source, *hit.text.splitlines()]) for hit in hits)


def _fuse(*rankings: list[int]) -> list[int]:
    """Merge rankings by reciprocal rank fusion. The small offset keeps the best of each near the top."""
    scores: defaultdict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, passage in enumerate(ranking, _FUSION_OFFSET):
            scores[passage] += 1 / rank
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _load_model(warn: Warn) -> Embedder | None:
    try:
        from changeover.memory.semantic import embedder

        return embedder()
    except ImportError:
        warn("Matching by keyword only. For `memory.semantic`, install `changeover[semantic]`.")
    except Exception as error:  # the hub, its HTTP client and onnxruntime share no class of error
        warn(f"Matching by keyword only, because the model did not load: {one_line(clean(str(error)), 200)}")
    return None


def in_memory_files(workspace: Workspace, denied: DeniedFiles, query: str) -> list[Hit]:
    """Search the memory files for a handoff, without reading or writing the index."""
    with closing(open_in_memory()) as database:
        for source in file_sources(workspace, denied):
            store(database, source, source.read() or (), settled=False)
        return list(hits_for(database, best_matches(database, terms_of(query), _FROM_FILES)))


def in_other_tasks(workspace: Workspace, task: Task, query: str) -> list[Hit]:
    """Search other tasks' sessions for a handoff, as far as they are indexed.

    A handoff must not wait, so an index that is busy, damaged or from a newer version gives nothing.
    """
    terms, own = terms_of(query), {None, *(session.id for session in task.sessions)}
    try:
        with closing(open_for_reading(workspace.shared_layout.index_file, patience_seconds=0.05)) as database:
            if version(database) > len(MIGRATIONS):
                return []
            kept = database.execute(
                "SELECT id, session FROM sources WHERE changed_at > ?", [oldest_kept(workspace.config)]
            )
            others = ", ".join(str(source) for source, session in kept if session not in own)
            said_elsewhere = (
                f"(SELECT role != 'command' AND source IN ({others}) FROM passages WHERE id = words.rowid)"
            )
            hits = hits_for(database, best_matches(database, terms, _SESSION_MATCHES, said_elsewhere))
            return list(islice((hit for hit in hits if _is_on_topic(hit, terms)), _FROM_SESSIONS))
    except ERRORS:
        return []


def _is_on_topic(hit: Hit, terms: list[str]) -> bool:
    """Whether a hit shares two words with the query. A long query shares one word with almost anything."""
    text = hit.text.lower()
    stems = {term.replace(" ", "")[:5] for term in terms}
    return sum(stem in text for stem in stems) >= min(2, len(stems))
