"""Draws `status --watch`: the status, and under it a plot of usage and context over time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from msgspec import Struct
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from changeover.core import wording
from changeover.core.windows import FIVE_HOURS
from changeover.views.drawing import LEVEL_STYLES, draw_status, grid, open_console, safe_text, show
from changeover.views.report import StatusReport

_BLOCKS = " ▁▂▃▄▅▆▇█"
_MAX_HEIGHT = 4
_MIN_SPAN_SECONDS = 10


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
    return Group(
        status, Text(), draw_plot(report, console.width, rows), safe_text("Ctrl-C ends this view.", "dim")
    )


class Series(Struct, frozen=True):
    label: Text
    points: Sequence[Sequence[float]]
    top: float
    top_label: str
    style: str


def draw_plot(report: StatusReport, columns: int, rows: int) -> RenderableType:
    """Plot the context and then each model's fullest window, as many as fit in `rows`."""
    shown = list(_series(report))[: max(0, rows - 1)]
    if not shown:
        return Text()
    height = max(1, min(_MAX_HEIGHT, rows // len(shown) - 1))
    is_spaced = (height + 1) * len(shown) <= rows
    first = min(series.points[0][0] for series in shown)
    span = min(FIVE_HOURS, max(_MIN_SPAN_SECONDS, report.at - first))
    cells = max(12, columns - max(len(series.label) for series in shown) - 10)
    # Each cell shows the figure as it stood at the cell's end.
    moments = [report.at - span * (1 - (cell + 1) / cells) for cell in range(cells)]
    table = grid(True, True)
    for series in shown:
        lines = area([_value_at(series.points, moment) for moment in moments], series.top, height)
        for label, top, line in zip_longest([series.label], [series.top_label], lines):
            axis = f"{top or '':>5} {'┤' if top else '│'}"
            table.add_row(label, Text.assemble((axis, "dim"), (line or "", series.style)))
        if is_spaced and series is not shown[-1]:
            table.add_row()
    start = f"└ {wording.duration(span)} ago "
    table.add_row(None, Text(f"{'':6}{start:─<{cells - 3}} now", "dim"))
    return table


def area(values: Sequence[float | None], top: float, height: int) -> list[str]:
    """Draw an area chart as lines, from top to bottom. An unknown value is blank, and any known one shows."""
    eighths = [0 if value is None else max(1, round(8 * height * value / top)) for value in values]
    return [
        "".join(_BLOCKS[max(0, min(8, level - 8 * row))] for level in eighths)
        for row in reversed(range(height))
    ]


def _value_at(points: Sequence[Sequence[float]], moment: float) -> float | None:
    return next((value for at, value in reversed(points) if at <= moment), None)


def _series(report: StatusReport) -> Iterator[Series]:
    for worker in report.working:
        if worker.context and worker.fills:
            top = max(worker.context.compacts_at or 1, *(fill for _, fill in worker.fills))
            label = safe_text(f"{worker.model} context", limit=24)
            yield Series(label, worker.fills, top, wording.tokens(int(top)), "cyan")
    for model in sorted(report.models, key=lambda model: model.name != report.current):
        if window := max(model.windows, key=lambda window: window.used_percent, default=None):
            label = safe_text(f"{model.name} {window.label}", limit=24)
            yield Series(label, window.trail, 100, "100%", LEVEL_STYLES[window.level])
