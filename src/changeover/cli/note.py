"""`note`."""

import click

from changeover.handoff.noting import take_note
from changeover.project.workspace import Workspace


@click.command(epilog='Example: changeover note --decision "Prices are in cents." --next "Round the VAT."')
@click.option("--task", metavar="TEXT", help="What the work is.")
@click.option("--status", metavar="STATUS", help="Such as in_progress, which delays a return, or completed.")
@click.option("--decision", metavar="TEXT", help="A choice that was made, and why.")
@click.option("--blocker", metavar="TEXT", help="What stands in the way.")
@click.option("--next", metavar="TEXT", help="A step to take next.")
@click.option("--question", metavar="TEXT", help="A question that is still open.")
@click.option("--remember", is_flag=True, help="Also append the note to MEMORY.md.")
def note(remember: bool, **fields: str | None) -> None:
    """Record what a transcript cannot show, for the next handoff."""
    take_note(Workspace(), remember=remember, **fields)
    click.echo("Noted.", err=True)
