"""`recall` and `forget`."""

import sys
from functools import partial

from changeover.cli.command import Argument, command, flag
from changeover.cli.options import JSON_OPTION, count
from changeover.cli.showing import print_json
from changeover.core.errors import WrongCallError
from changeover.memory import index, search
from changeover.project.workspace import Workspace


@command(
    Argument("query", metavar="QUERY", nargs="+", help="The words to look for. They may begin with a dash."),
    Argument(
        "--limit",
        type=partial(count, highest=10_000),
        metavar="N",
        default=search.DEFAULT_LIMIT,
        help="The most hits to show. By default, %(default)s.",
    ),
    JSON_OPTION,
    example='changeover recall "why did we drop the Redis cache?"',
    takes_any_text=True,
)
def recall(query: list[str], limit: int, as_json: bool) -> None:
    """Search the project's memory files, and all that was said in any worktree of its repository."""
    hits = search.recall(Workspace(), " ".join(query), limit, warn=lambda line: print(line, file=sys.stderr))
    if as_json:
        print_json(hits)
    elif hits:
        print(search.as_text(hits))
    else:
        print("Nothing matches.", file=sys.stderr)


@command(
    Argument("--session", metavar="ID", help="Forget this session for good. The start of its id will do."),
    flag("--project", help="Forget all that has been said in any worktree so far."),
    example="changeover forget --session 3f9c2a1e",
)
def forget(session: str | None, project: bool) -> None:
    """Erase what was said from the index behind `recall`."""
    if project == (session is not None):
        raise WrongCallError("Give either --session ID or --project.")
    index.forget(Workspace(), session)
    print("Forgotten. Transcripts, memory files, notes and written handoffs are unchanged.", file=sys.stderr)
