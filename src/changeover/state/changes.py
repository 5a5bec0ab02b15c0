"""The names of the files that changed in each leg of a task, for `history`."""

from msgspec import Struct

from changeover.core.tasks import Leg
from changeover.state.layout import Layout
from changeover.system import files


class LegChanges(Struct, frozen=True):
    started_at: float
    """That of the leg."""
    paths: list[str]
    unlisted: int = 0
    """How many more files changed."""


class _TaskChanges(Struct, frozen=True):
    legs: list[LegChanges] = []


def add_changes(layout: Layout, task_id: str, changes: LegChanges) -> None:
    files.save_document(layout.changes_file(task_id), _TaskChanges([*_load(layout, task_id), changes]))


def changes_in(layout: Layout, task_id: str, leg: Leg) -> LegChanges | None:
    """Return None for a leg that is still open, or whose end no run saw."""
    return next((each for each in _load(layout, task_id) if each.started_at == leg.started_at), None)


def _load(layout: Layout, task_id: str) -> list[LegChanges]:
    return (files.load_value(layout.changes_file(task_id), _TaskChanges) or _TaskChanges()).legs
