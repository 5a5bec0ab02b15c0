"""The two searches behind `relevant_passages`. Neither reads a transcript or writes a file."""

from contextlib import closing
from itertools import islice

from changeover.core.tasks import Task
from changeover.memory.database import ERRORS, MIGRATIONS, open_for_reading, open_in_memory, version
from changeover.memory.ranking import Hit, best_matches, hits_for
from changeover.memory.sources import file_sources, oldest_kept
from changeover.memory.store import store
from changeover.memory.terms import terms_of
from changeover.memory.walls import Walls
from changeover.project.workspace import Workspace

_FROM_FILES = 8
_FROM_SESSIONS = 4
_SESSION_MATCHES = 40


def in_memory_files(workspace: Workspace, walls: Walls, query: str) -> list[Hit]:
    with closing(open_in_memory()) as database:
        for source in file_sources(workspace, walls):
            store(database, source, source.read() or (), settled=False)
        return list(hits_for(database, best_matches(database, terms_of(query), _FROM_FILES)))


def in_other_tasks(workspace: Workspace, task: Task, query: str) -> list[Hit]:
    """Nothing if the index is busy, damaged or from another version: `recall` deals with those."""
    terms, own = terms_of(query), {None, *(session.id for session in task.sessions)}
    try:
        with closing(open_for_reading(workspace.layout.index_file, patience_seconds=0.05)) as database:
            if version(database) != len(MIGRATIONS):
                return []
            kept = database.execute(
                "SELECT id, session FROM sources WHERE changed_at > ?", [oldest_kept(workspace)]
            )
            others = ", ".join(str(source) for source, session in kept if session not in own)
            said_there = (
                f"(SELECT role != 'command' AND source IN ({others}) FROM passages WHERE id = words.rowid)"
            )
            hits = hits_for(database, best_matches(database, terms, _SESSION_MATCHES, said_there))
            return list(islice((hit for hit in hits if _is_on_topic(hit, terms)), _FROM_SESSIONS))
    except ERRORS:
        return []


def _is_on_topic(hit: Hit, terms: list[str]) -> bool:
    """Nobody asked for these, so one word in common with a long task is not enough."""
    text = hit.text.lower()
    stems = {term.replace(" ", "")[:5] for term in terms}
    return sum(stem in text for stem in stems) >= min(2, len(stems))
