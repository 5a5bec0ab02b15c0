"""`recall`: searches the memory files and everything that was said in the project."""

import sqlite3
from collections.abc import Callable
from itertools import islice

from changeover.memory.index import with_current_index
from changeover.memory.ranking import Hit, best_matches, hits_for
from changeover.memory.terms import terms_of
from changeover.workspace import Workspace

DEFAULT_LIMIT = 10
_SPARE_MATCHES = 200  # repeats are dropped after ranking


def recall(
    workspace: Workspace, query: str, limit: int = DEFAULT_LIMIT, warn: Callable[[str], object] = id
) -> list[Hit]:
    """The best hits first. `warn` hears why a search by meaning was left out or is incomplete."""
    return with_current_index(workspace, lambda database: search(database, query, limit))


def search(database: sqlite3.Connection, query: str, limit: int) -> list[Hit]:
    passages = best_matches(database, terms_of(query), limit + _SPARE_MATCHES)
    return list(islice(hits_for(database, passages), limit))
