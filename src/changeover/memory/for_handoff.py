"""Chooses the passages of memory that go with a handoff. It reads no transcript and writes nothing."""

import os
from itertools import chain, zip_longest

from msgspec import Struct

from changeover.core.tasks import Task
from changeover.memory.denied_files import DeniedFiles
from changeover.memory.files import find_files
from changeover.project.workspace import Workspace

_LABEL_BYTES = 20  # Room for the markup around a passage and its source.


class Passage(Struct, frozen=True):
    source: str
    text: str


def relevant_passages(
    workspace: Workspace, task: Task, query: str, budget_tokens: int, denied: DeniedFiles | None = None
) -> list[Passage]:
    """Return the best matches in the memory files and in other tasks' sessions, within the budget."""
    has_files = bool(find_files(workspace.root, workspace.config.paths.workspace_files))
    has_index = os.path.isfile(workspace.shared_layout.index_file)
    if not has_files and not has_index:
        return []
    # Imported here, so that a handoff in a project with no memory does not load SQLite.
    from changeover.memory import search

    denied = DeniedFiles(workspace, task) if denied is None else denied
    from_files = search.in_memory_files(workspace, denied, query) if has_files else []
    from_sessions = search.in_other_tasks(workspace, task, query) if has_index else []
    passages, room = [], 3 * budget_tokens
    # The two lists take turns, so that neither uses up the budget.
    for hit in filter(None, chain.from_iterable(zip_longest(from_files, from_sessions))):
        size = len(f"{hit.source}{hit.text}".encode()) + _LABEL_BYTES
        if size <= room:
            passages.append(Passage(hit.source, hit.text))
            room -= size
    return passages
