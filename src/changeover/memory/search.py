"""`recall`: searches the memory files and everything that was said in the project."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from changeover.memory.files import clean
from changeover.memory.index import with_current_index
from changeover.memory.passages import command_in
from changeover.memory.ranking import Hit, best_matches, hits_for
from changeover.memory.terms import terms_of, unspaced
from changeover.memory.walls import Walls
from changeover.project.workspace import Workspace
from changeover.redaction.terminal_text import one_line

if TYPE_CHECKING:
    from changeover.memory.semantic import Embedder

Warn = Callable[[str], object]

DEFAULT_LIMIT = 10
_SPARE_MATCHES = 200  # repeats are dropped after ranking
_FUSION_OFFSET = 2


def recall(
    workspace: Workspace, query: str, limit: int = DEFAULT_LIMIT, warn: Warn = lambda _: None
) -> list[Hit]:
    """The best hits first. `warn` hears why the search by meaning was left out, or is incomplete."""
    model = _load_model(warn) if workspace.config.memory.semantic else None
    walls = Walls(workspace)

    def answer(database: sqlite3.Connection) -> list[Hit]:
        if model and (waiting := model.catch_up(database)):
            warn(
                f"{waiting} older passages are matched by keyword only. Each `recall` takes in more of them."
            )
        return search(database, query, limit, model, walls)

    return with_current_index(workspace, walls, answer)


def search(
    database: sqlite3.Connection,
    query: str,
    limit: int,
    model: Embedder | None = None,
    walls: Walls | None = None,
) -> list[Hit]:
    terms, count = terms_of(query), limit + _SPARE_MATCHES
    passages = best_matches(database, terms, count)
    if model and terms:
        passages = _fuse(passages, model.nearest(database, clean(query), count))
    # Sessions are judged now and not when they are indexed, because a rule can be added or lifted later.
    allowed = (passage for passage in passages if not (walls and _shows_hidden(database, passage, walls)))
    return list(islice(hits_for(database, allowed), limit))


def _shows_hidden(database: sqlite3.Connection, passage: int, walls: Walls) -> bool:
    """Whether the passage is any part of a command that names a denied file, or of that command's output."""
    parts = database.execute(
        """SELECT part.text FROM passages AS hit JOIN passages AS part USING (source, digest)
        WHERE hit.id = ? AND hit.role = 'command' ORDER BY part.id""",
        (passage,),
    ).fetchall()
    return bool(parts) and walls.names_hidden(command_in(unspaced(" ".join(text for (text,) in parts))))


def as_text(hits: Sequence[Hit]) -> str:
    """Each hit under its source, quoted so that no hit can pose as another."""
    return "\n\n".join("\n> ".join([hit.source, *hit.text.splitlines()]) for hit in hits)


def _fuse(*rankings: list[int]) -> list[int]:
    """Reciprocal rank fusion, with an offset so small that each ranking's best stays near the top."""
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
