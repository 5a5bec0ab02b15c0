"""`status` and `history`: what is going on now, and what each agent did."""

import time
from itertools import groupby

from changeover.cli.command import Argument, command, flag
from changeover.cli.options import JSON_OPTION, count
from changeover.cli.showing import print_json
from changeover.core.errors import WrongCallError
from changeover.project.workspace import Workspace
from changeover.system.messages import say
from changeover.views.polling import status_reports, until_stopped
from changeover.views.report import status_report


@command(
    flag("--watch", help="Stay live, with a plot of usage and context over time."),
    flag("--all", dest="everywhere", help="Show every run and stranded task on this machine."),
    JSON_OPTION,
    example="changeover status --watch",
)
def status(watch: bool, everywhere: bool, as_json: bool) -> None:
    """Show who is working, the context, each model's limits, and what happens next."""
    if watch and everywhere:
        raise WrongCallError("--watch follows one project. Give either --watch or --all.")
    workspace = Workspace()
    if everywhere:
        _show_all(workspace, as_json)
    elif watch:
        with until_stopped():
            _follow(workspace, as_json)
    elif as_json:
        print_json(status_report(workspace))
    else:
        from changeover.views.drawing import draw_status, open_console, show

        console = open_console()
        show(console, draw_status(status_report(workspace), console.width))


@command(
    flag("--all", dest="everywhere", help="Show the tasks of every project."),
    Argument(
        "--limit",
        type=count,
        default=20,
        metavar="N",
        help="How many of the latest tasks to tell in full. By default, %(default)s.",
    ),
    JSON_OPTION,
    example="changeover history --all",
)
def history(everywhere: bool, limit: int, as_json: bool) -> None:
    """Show what each agent was asked and did in this project's tasks, and why it stopped."""
    from changeover.views.legs import history_report

    report = history_report(Workspace(), everywhere=everywhere, limit=limit, with_earlier=as_json)
    if as_json:
        print_json(report.legs)
    elif not report.legs:
        say(
            f"{'there is' if everywhere else 'this project has'} no history yet. `changeover run` starts one."
        )
    else:
        from changeover.views.drawing import open_console, show
        from changeover.views.task_lists import draw_history

        show(open_console(), draw_history(report, time.time(), with_projects=everywhere))


def _show_all(workspace: Workspace, as_json: bool) -> None:
    from changeover.views.overview import overview

    if as_json:
        print_json(overview(workspace))
    else:
        from changeover.views.drawing import open_console, show
        from changeover.views.task_lists import draw_overview

        show(open_console(), draw_overview(overview(workspace)))


def _follow(workspace: Workspace, as_json: bool) -> None:
    if as_json:
        for report, _repeats in groupby(status_reports(workspace)):
            print_json(report, indent=None)
    else:
        from changeover.views.live import show_live

        show_live(status_reports(workspace))
