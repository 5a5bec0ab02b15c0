"""`note`."""

import sys

from changeover.cli.command import Argument, command, flag
from changeover.handoff.noting import take_note
from changeover.project.workspace import Workspace


@command(
    Argument("--task", metavar="TEXT", help="What the work is."),
    Argument("--status", metavar="STATUS", help="Such as in_progress, which delays a return, or completed."),
    Argument("--decision", metavar="TEXT", help="A choice that was made, and why."),
    Argument("--blocker", metavar="TEXT", help="What stands in the way."),
    Argument("--next", metavar="TEXT", help="A step to take next."),
    Argument("--question", metavar="TEXT", help="A question that is still open."),
    flag("--remember", help="Also append the note to MEMORY.md."),
    example='changeover note --decision "Prices are in cents." --next "Round the VAT."',
)
def note(remember: bool, **fields: str | None) -> None:
    """Record what a transcript cannot show, for the next handoff."""
    take_note(Workspace(), remember=remember, **fields)
    print("Noted.", file=sys.stderr)
