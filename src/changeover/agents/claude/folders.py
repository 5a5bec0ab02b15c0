"""Where a Claude Code session works."""

from changeover.agents.fields import text
from changeover.storage.jsonl import first_records, last_records
from changeover.tasks import Session


def first_and_latest(session: Session) -> tuple[str | None, str | None]:
    """Each record names the folder of its moment. A subagent may have a worktree of its own."""
    first, latest = (
        next((text(r["cwd"]) for r in records if r.get("cwd") and not r.get("isSidechain")), None)
        for records in (first_records(session.path, b'"cwd"'), last_records(session.path, b'"cwd"'))
    )
    return first, latest
