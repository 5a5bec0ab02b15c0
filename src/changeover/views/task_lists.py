"""Draws the views that list tasks: `history`, `status --all` and the choices of `pickup`."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from changeover.core import wording
from changeover.core.tasks import TokenCount
from changeover.system.messages import home_relative
from changeover.views.drawing import BAND_STYLES, ago, grid, joined, name, safe_text
from changeover.views.legs import History, LegReport
from changeover.views.overview import Overview, TaskReport

_CAUSE_STYLES = {
    "refusal": "red",
    "failure": "red",
    "outage": "red",
    "threshold": "yellow",
    "return": "green",
}
_REQUEST_CHARS = 240
_LAST_WORDS_CHARS = 600
_FILES_SHOWN = 12


def draw_history(history: History, now: float, *, with_projects: bool) -> Group:
    parts: list[RenderableType] = []
    if history.earlier_tasks:
        parts += [safe_text(f"Earlier tasks: {history.earlier_tasks}. --limit shows more.", "dim"), Text()]
    tasks = [list(legs) for _, legs in groupby(history.legs, key=lambda leg: leg.task)]
    for legs in sorted(tasks, key=lambda legs: legs[-1].started_at):
        project = safe_text(home_relative(legs[0].project), "bold") if with_projects else None
        parts.append(joined(safe_text(f"Task {legs[0].task}", "bold cyan"), project))
        for leg in legs:
            parts += [Padding.indent(_leg_heading(leg, now), 2), Padding.indent(_leg_rows(leg), 4)]
        parts.append(Text())
    return Group(*parts[:-1])


def draw_overview(overview: Overview) -> RenderableType:
    if not (overview.runs or overview.stranded):
        return safe_text("No run is live, and no task is stranded.")
    sections = [
        ("Runs", "`changeover switch --run ID` moves one", overview.runs),
        ("Stranded", "`changeover pickup --session ID` goes on with one", overview.stranded),
    ]
    parts: list[RenderableType] = []
    for title, advice, tasks in sections:
        if tasks:
            table = grid(True, False)
            for task in tasks:
                project = safe_text(home_relative(task.project), "cyan")
                table.add_row(safe_text(task.label, "bold"), _task_lines(task, overview.at, project))
            heading = joined(safe_text(title, "bold cyan"), safe_text(advice, "dim"))
            parts += [Text(), heading, Padding.indent(table, 2)]
    return Group(*parts[1:])


def draw_choices(tasks: Sequence[TaskReport], now: float) -> Table:
    table = grid(True, False)
    for number, task in enumerate(tasks, 1):
        table.add_row(Text(f"{number}", "bold cyan"), _task_lines(task, now, safe_text(task.label, "dim")))
    return table


def _task_lines(task: TaskReport, now: float, lead: Text) -> Group:
    band = safe_text(f"● {task.band}", BAND_STYLES.get(task.band, "")) if task.band else None
    when = None
    if task.since:
        when = safe_text(f"{'' if task.reason else 'active '}{ago(task.since, now)}", "dim")
    lines = [joined(lead, name(task.model or "nobody yet"), band, when)]
    lines.append(_cut(safe_text(task.task) if task.task else safe_text("no request yet", "dim")))
    if task.latest_request:
        lines.append(_cut(joined(safe_text("then:", "dim"), safe_text(task.latest_request), by=" ")))
    if task.reason:
        reset = f" (resets {wording.clock_time(task.resets_at, now)})" if task.resets_at else ""
        lines.append(safe_text(task.reason + reset, "yellow"))
    elif task.waiting_for:
        end = f", until {wording.clock_time(task.waiting_until, now)}" if task.waiting_until else ""
        lines.append(safe_text(f"waits for {task.waiting_for}{end}", "yellow"))
    return Group(*lines)


def _cut(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text


def _leg_heading(leg: LegReport, now: float) -> Text:
    return joined(
        joined(safe_text(wording.clock_time(leg.started_at, now), "dim"), name(leg.model), by="  "),
        None if leg.seconds is None else Text(wording.duration(leg.seconds)),
        Text(_token_words(leg.tokens)) if leg.tokens else None,
    )


def _leg_rows(leg: LegReport) -> Table:
    table = grid(True, False)
    for label, content in _leg_facts(leg):
        table.add_row(Text(f"{label:7}", "dim"), content)
    return table


def _leg_facts(leg: LegReport) -> Iterator[tuple[str, Text]]:
    if leg.request:
        yield "Asked", safe_text(leg.request, limit=_REQUEST_CHARS)
    if len(leg.later_requests) > 3:
        yield "", safe_text(f"{len(leg.later_requests) - 2} more requests", "dim")
    for request in leg.later_requests[-2:] if len(leg.later_requests) > 3 else leg.later_requests:
        yield "Then", safe_text(request, limit=_REQUEST_CHARS)
    if leg.files or leg.unlisted_files:
        shown = [safe_text(path) for path in (leg.files or ())[:_FILES_SHOWN]]
        more = len(leg.files or ()) - len(shown) + leg.unlisted_files
        rest = safe_text(f"{more} more" if shown else f"{more} not named", "dim") if more else None
        yield "Changed", joined(*shown, rest, by=", ")
    if leg.last_words:
        yield "Said", safe_text(leg.last_words, limit=_LAST_WORDS_CHARS)
    yield "Now" if leg.working else "Ended", _ending(leg)


def _ending(leg: LegReport) -> Text:
    if leg.working:
        return safe_text("its run is still open", "green")
    reason = safe_text(leg.reason or "no run saw how", _CAUSE_STYLES.get(leg.cause or "", ""))
    band = safe_text(f"context {leg.band}", BAND_STYLES.get(leg.band, "")) if leg.band else None
    moved = joined(safe_text("→", "dim"), name(leg.next_model, ""), by=" ") if leg.next_model else None
    return joined(reason if leg.cause == "exit" else joined(reason, moved, by=" "), band)


def _token_words(count: TokenCount) -> str:
    cached = f" ({wording.tokens(count.cached)} cached)" if count.cached else ""
    return f"{wording.tokens(count.input)} tokens in{cached}, {wording.tokens(count.output)} out"
