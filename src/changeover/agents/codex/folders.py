"""Where a Codex session works."""

from changeover.agents.fields import object_at, text
from changeover.storage.jsonl import first_records, last_records
from changeover.tasks import Session


def first_and_latest(session: Session) -> tuple[str | None, str | None]:
    """A command's `cd` does not move a session, so the folder of its latest turn is both."""
    turns = (r for r in last_records(session.path, b'"turn_context"') if r.get("type") == "turn_context")
    record = next(turns, None) or next(first_records(session.path, b'"session_meta"'), {})
    folder = text(object_at(record, "payload").get("cwd"))
    return folder, folder
