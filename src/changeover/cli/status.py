"""`status` and `history`: the whole picture, and how it came about."""

import time
from itertools import groupby

import click

from changeover.cli.showing import json_option, print_json
from changeover.cli.starting import say
from changeover.project.workspace import Workspace
from changeover.views.legs import leg_reports
from changeover.views.polling import status_reports, until_stopped
from changeover.views.report import status_report


@click.command(epilog="Example: changeover status --watch")
@click.option("--watch", is_flag=True, help="Stay live, with a plot of usage and context over time.")
@json_option
def status(watch: bool, as_json: bool) -> None:
    """Show who is working, the context, each model's limits, and what happens next."""
    workspace = Workspace()
    if watch:
        with until_stopped():
            _follow(workspace, as_json)
    elif as_json:
        print_json(status_report(workspace))
    else:
        from changeover.views.drawing import draw_status, open_console, show

        console = open_console()
        show(console, draw_status(status_report(workspace), console.width))


@click.command(epilog="Example: changeover history --json")
@json_option
def history(as_json: bool) -> None:
    """Show each leg of this project's tasks, and why it ended."""
    legs = leg_reports(Workspace().layout)
    if as_json:
        print_json(legs)
    elif not legs:
        say("this project has no history yet. `changeover run` starts one.")
    else:
        from changeover.views.drawing import draw_history, open_console, show

        show(open_console(), draw_history(legs, time.time()))


def _follow(workspace: Workspace, as_json: bool) -> None:
    if as_json:
        for report, _repeats in groupby(status_reports(workspace)):
            print_json(report, indent=None)
    else:
        from changeover.views.live import show_live

        show_live(status_reports(workspace))
