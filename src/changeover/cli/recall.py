"""`recall` and `forget`."""

import click

from changeover.cli.showing import json_option, print_json
from changeover.memory import index, search
from changeover.project.workspace import Workspace


@click.command(
    context_settings={"ignore_unknown_options": True},  # `--no-verify` is a fair thing to look for
    epilog='Example: changeover recall "why did we drop the Redis cache?"',
)
@click.argument("query", nargs=-1, required=True)
@click.option(
    "--limit",
    type=click.IntRange(1, 10_000),
    default=search.DEFAULT_LIMIT,
    show_default=True,
    help="The most hits to show.",
)
@json_option
def recall(query: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Search the project's memory files, and all that was said in any worktree of its repository."""
    hits = search.recall(Workspace(), " ".join(query), limit, warn=lambda line: click.echo(line, err=True))
    if as_json:
        print_json(hits)
    elif hits:
        click.echo(search.as_text(hits))
    else:
        click.echo("Nothing matches.", err=True)


@click.command(epilog="Example: changeover forget --session 3f9c2a1e")
@click.option("--session", metavar="ID", help="Forget this session for good. The start of its id will do.")
@click.option("--project", is_flag=True, help="Forget all that has been said in any worktree so far.")
def forget(session: str | None, project: bool) -> None:
    """Erase what was said from the index behind `recall`."""
    if project == (session is not None):
        raise click.UsageError("Give either --session ID or --project.")
    index.forget(Workspace(), session)
    click.echo("Forgotten. Transcripts, memory files, notes and written handoffs are unchanged.", err=True)
