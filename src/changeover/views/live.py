"""`status --watch` on the terminal's alternate screen."""

from collections.abc import Iterable

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from changeover.views.console import ink, open_console, show
from changeover.views.drawing import draw_status
from changeover.views.plot import draw_plot
from changeover.views.report import StatusReport


def show_live(reports: Iterable[StatusReport]) -> None:
    console, shown = open_console(), None
    has_screen = console.is_terminal and not console.is_dumb_terminal
    with Live(console=console, screen=has_screen, auto_refresh=False, transient=True) as live:
        for report in reports:
            if (report, console.size) == shown:
                continue
            shown = report, console.size
            if has_screen:
                live.update(draw_frame(report, console), refresh=True)
            else:
                show(console, Group(draw_status(report, console.width), Text()))


def draw_frame(report: StatusReport, console: Console) -> Group:
    status = draw_status(report, console.width)
    rows = console.height - len(console.render_lines(status)) - 2
    return Group(status, Text(), draw_plot(report, console.width, rows), ink("Ctrl-C ends this view.", "dim"))
