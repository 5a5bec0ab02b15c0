"""Notes record what a transcript cannot show."""

import time

from msgspec import Struct
from msgspec.structs import asdict

from changeover.fastpath.transcripts import last_records
from changeover.state.layout import Layout
from changeover.system import files
from changeover.system.stored import serialize, stored_value

FINISHED_STATUSES = ("completed", "complete", "done", "finished", "cancelled", "canceled")
_KINDS = ("task", "status", "decision", "blocker", "next", "question")
# A note that belongs to no task still reaches one that begins after a weekend.
_LEAD_SECONDS = 3 * 24 * 3600


class Note(Struct, frozen=True, kw_only=True):
    at: float
    task_id: str | None = None
    """None for a note made outside `run`, which is about whatever the project is working on."""
    task: str | None = None
    status: str | None = None
    decision: str | None = None
    blocker: str | None = None
    next: str | None = None
    question: str | None = None


def add_note(layout: Layout, note: Note) -> None:
    from changeover.redaction.secrets import redact  # Most commands only read notes.

    fields = {
        name: redact(value) if isinstance(value, str) else value for name, value in asdict(note).items()
    }
    if note.status:
        fields["status"] = "_".join(fields["status"].lower().replace("-", " ").split())
    files.append_line(layout.notes_file, serialize({"version": files.FORMAT_VERSION, **fields}))


def notes_for(layout: Layout, task_id: str, began_at: float) -> list[Note]:
    """The notes that bear on a task, oldest first."""
    notes: list[Note] = []
    oldest_untagged = began_at - _LEAD_SECONDS
    for record in last_records(layout.notes_file):
        if record.get("version") != files.FORMAT_VERSION:
            continue
        try:
            note = stored_value(record, Note)
        except TypeError:  # one damaged line does not cost the others
            continue
        if note.status in FINISHED_STATUSES and note.at < began_at:
            oldest_untagged = began_at
        if note.task_id == task_id or (note.task_id is None and note.at >= oldest_untagged):
            notes.append(note)
    return notes[::-1]


def latest_status(notes: list[Note]) -> str | None:
    return next((note.status for note in reversed(notes) if note.status), None)


def task_in_progress(layout: Layout, task_id: str) -> bool:
    return latest_status(notes_for(layout, task_id, time.time())) == "in_progress"


def current_entries(notes: list[Note]) -> list[tuple[str, str]]:
    """Each kind with its text, oldest first. Finishing clears blockers, next steps and questions."""
    entries: list[tuple[str, str]] = []
    for note in notes:
        given = [(kind, text) for kind in _KINDS if (text := getattr(note, kind))]
        spent = {kind for kind, _ in given if kind in ("task", "status")}
        if note.status in FINISHED_STATUSES:
            spent |= {"blocker", "next", "question"}
        entries = [entry for entry in entries if entry[0] not in spent and entry not in given] + given
    return entries
