"""Draws each view, as a pure function of a report and the terminal's width.

All outside text goes through `safe_text`, so that none of it can control the terminal.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from changeover.core import wording
from changeover.redaction.terminal_text import one_line

if TYPE_CHECKING:
    from changeover.views.context import ContextReport
    from changeover.views.limits import ModelReport, WindowReport
    from changeover.views.report import StatusReport, Worker

BAND_STYLES = {
    "GREEN": "green",
    "YELLOW": "yellow",
    "ORANGE": "dark_orange",
    "RED": "red",
    "BLACK": "bright_white on grey23",
}
LEVEL_STYLES = {"low": "green", "warning": "yellow", "threshold": "red"}

_PIPED_COLUMNS = 160

Row = tuple[str, RenderableType]

_SOURCES = {"hook": "the agent", "transcript": "a transcript", "cli": "its CLI", "manual": "--set"}
_BLANK: Row = ("", Text())


def safe_text(text: str, style: str = "", limit: int = 500) -> Text:
    """Make one styled line, without control characters."""
    return Text.assemble((one_line(text, limit), style))


def joined(*parts: Text | None, by: str = " · ") -> Text:
    return Text.assemble((by, "dim")).join(part for part in parts if part)


def name(model: str, style: str = "bold") -> Text:
    return safe_text(model, style, limit=24)


def ago(moment: float, now: float) -> str:
    return "just now" if now - moment < 5 else f"{wording.duration(now - moment)} ago"


def bar(percent: float, cells: int, style: str) -> Text:
    """Draw a bar that is full only at 100%, and empty only at 0%."""
    filled = min(cells, max(int(percent > 0), int(percent * cells / 100)))
    return Text.assemble(("▆" * filled, style), ("▁" * (cells - filled), "dim"))


def bar_cells(columns: int) -> int:
    return max(5, min(40, (columns - 48) // 2))


def grid(*rigid: bool) -> Table:
    """Make a table without lines. A rigid column is never wrapped."""
    table = Table.grid(padding=(0, 2))
    for is_rigid in rigid:
        table.add_column(no_wrap=is_rigid, overflow="ellipsis" if is_rigid else "fold")
    return table


def open_console() -> Console:
    return Console(
        markup=False,
        emoji=False,
        highlight=False,
        color_system=None if os.environ.get("NO_COLOR") else "auto",
        width=None if sys.stdout.isatty() or "COLUMNS" in os.environ else _PIPED_COLUMNS,
    )


def show(console: Console, drawing: RenderableType) -> None:
    """Print without the spaces that pad a table, which would wrap when the window narrows."""
    for segments in console.render_lines(drawing, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)


def draw_status(report: StatusReport, columns: int) -> Table:
    rows: list[Row] = [("Project", safe_text(os.path.basename(report.project) or report.project, "bold"))]
    for worker in report.working:
        rows += [*_worker_rows(worker, report, columns), _BLANK]
    if not report.working:
        rows += [("Latest", safe_text("this project has no session yet", "dim")), _BLANK]
    if report.models:
        rows += [("Limits", draw_limits(report.models, report.at, columns - 10)), _BLANK]
    if len(report.working) < 2:
        rows.append(("Next", Group(*map(safe_text, report.next.sentences))))
    if killed := report.killed:
        holding = ", holding your prompt" if killed.holds_prompt else ""
        what = f"A run of {killed.model}" if killed.model else "A run"
        rows.append(
            ("Killed", safe_text(f"{what} was killed{holding}. `changeover pickup` resumes it.", "red"))
        )
    if handoff := report.handoff:
        age = safe_text(ago(handoff.built_at, report.at))
        moved_on = safe_text("the work has moved on", "dim") if handoff.has_moved_on else None
        rows.append(("Handoff", joined(age, safe_text(handoff.reason), moved_on)))
    return _labelled(rows[:-1] if rows[-1] is _BLANK else rows)


def draw_gauge(context: ContextReport, columns: int) -> Table:
    figures = (
        f"{label} {_tokens(count)}" for label, count in [("fill", context.fill), ("floor", context.floor)]
    )
    return _labelled(
        [
            ("Session", joined(name(context.agent), safe_text(context.session, "dim"))),
            ("Context", _context(context, columns)),
            (
                "Tokens",
                joined(*map(safe_text, figures), safe_text(f"compacts at {_tokens(context.compacts_at)}")),
            ),
        ]
    )


def draw_limits(models: Sequence[ModelReport], now: float, columns: int, *, sources: bool = False) -> Table:
    """Draw each model's windows as bars, under any remarks about the model."""
    labels = max((len(window.label) for model in models for window in model.windows), default=0)
    names = max(len(name(model.name)) for model in models)
    cells = bar_cells(columns + 18 - labels - names)
    table = grid(True, False)
    for model in models:
        lines = [_window(window, labels, cells, now, roomy=columns >= 100) for window in model.windows]
        if remarks := _remarks(model, now, with_source=sources):
            lines.insert(0, remarks)
        label = name(model.name, "bold" if model.state in ("ready", "spent") else "dim")
        for first, line in zip_longest([label], lines):
            table.add_row(first, line)
    return table


def _labelled(rows: Sequence[Row]) -> Table:
    table = grid(True, False)
    for label, content in rows:
        table.add_row(safe_text(label, "bold cyan"), content)
    return table


def _worker_rows(worker: Worker, report: StatusReport, columns: int) -> Iterator[Row]:
    is_one_of_several = len(report.working) > 1
    run = f"run {worker.run}" if worker.run and is_one_of_several else None
    if not worker.run:
        run = "its run has ended" if worker.had_run else "outside `changeover run`"
    active = f"active {ago(worker.active_at, report.at)}" if worker.active_at else None
    details = (safe_text(detail, "dim") for detail in (run, active) if detail)
    label = "Waiting" if worker.waiting_for else "Working" if worker.run else "Latest"
    yield label, joined(name(worker.model or "nobody yet"), *details)
    if worker.context:
        yield "Context", _context(worker.context, columns)
    if worker.next and is_one_of_several:
        yield "Next", Group(*map(safe_text, worker.next.sentences))


def _context(context: ContextReport, columns: int) -> Group:
    band, percent = context.known_band, context.percent_to_compaction
    style = BAND_STYLES[band.name] if band else "dim"
    parts = [safe_text(f"● {band.name}" if band else "○ unknown", f"bold {style}")]
    if band:
        parts.append(safe_text(wording.working_set(context.working or 0)))
    if percent is not None:
        nearness = bar(percent, bar_cells(columns), style.split()[0])
        parts.append(joined(nearness, safe_text(f"{percent}% to compaction"), by=" "))
    advice = band.advice if band else "The session has not reported its size yet."
    return Group(joined(*parts, by="  "), safe_text(advice, "dim"))


def _window(window: WindowReport, label_width: int, cells: int, now: float, *, roomy: bool) -> Text:
    style, label = LEVEL_STYLES[window.level], safe_text(window.label)
    label.align("left", label_width)
    used = f"{wording.percent(window.used_percent):>4}"
    meter = Text.assemble(label, " ", bar(window.used_percent, cells, style), " ", (used, f"bold {style}"))
    reset = None
    if window.resets_at is not None:
        wait = f", in {wording.duration(window.resets_at - now)}" if roomy else ""
        reset = safe_text(f"resets {wording.clock_time(window.resets_at, now)}{wait}")
    pace = None
    if window.pace:
        words = f"{window.pace} at this pace" if roomy else window.pace
        pace = safe_text(words, "dim" if window.pace == "lasts" else "yellow")
    return joined(meter, joined(reset, pace), by="  ")


def _remarks(model: ModelReport, now: float, *, with_source: bool) -> Text:
    remarks = []
    if model.state in ("disabled", "not installed"):
        remarks.append(safe_text(model.state, "dim"))
    if model.exhausted_until:
        # A refusal can come with no figures, and then the bars are from before it.
        is_shown = not model.windows or any(window.used_percent >= 100 for window in model.windows)
        state = "spent" if is_shown else "refusing work"
        state += ", next try at" if model.is_retry else " until"
        remarks.append(safe_text(f"{state} {wording.clock_time(model.exhausted_until, now)}", "red"))
    if model.stale:
        remarks.append(safe_text("stale", "yellow"))
    if model.observed_at and (model.windows or model.exhausted) and (with_source or model.stale):
        source = _SOURCES.get(model.source or "", model.source)
        remarks.append(safe_text(f"from {source}, {ago(model.observed_at, now)}", "dim"))
    return joined(*remarks) if remarks or model.windows else safe_text("usage unknown", "dim")


def _tokens(count: int | None) -> str:
    return "unknown" if count is None else wording.tokens(count)
