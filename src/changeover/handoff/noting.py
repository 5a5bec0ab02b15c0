"""Taking a note, for the command line and the MCP server alike."""

import time

from changeover.core.errors import WrongCallError
from changeover.project.workspace import Workspace
from changeover.state.notes import Note, add_note


def take_note(workspace: Workspace, *, remember: bool = False, **fields: str | None) -> None:
    """Store a note with these `fields` of a `Note`. `remember` also adds it to the project's memory."""
    from changeover.state.run import enclosing_run

    given = {name: text.strip() for name, text in fields.items() if text and text.strip()}
    if not given:
        raise WrongCallError(
            "The note is empty. Give it a task, status, decision, blocker, next step or question."
        )
    run = enclosing_run()
    add_note(workspace.layout, Note(at=time.time(), task_id=run.task_id if run else None, **given))
    if remember:
        from changeover.memory import files as memory

        memory.remember(workspace, "; ".join(f"{name.capitalize()}: {text}" for name, text in given.items()))
