"""What every drawing is made of. Text enters through `ink` alone, so none of it can steer the terminal."""

import os
import sys

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from changeover.core import wording
from changeover.redaction.terminal_text import one_line

BAND_STYLES = {
    "GREEN": "green",
    "YELLOW": "yellow",
    "ORANGE": "dark_orange",
    "RED": "red",
    "BLACK": "bright_white on grey23",
}
LEVEL_STYLES = {"low": "green", "warning": "yellow", "threshold": "red"}

_PIPED_COLUMNS = 160


def ink(text: str, style: str = "", limit: int = 500) -> Text:
    return Text.assemble((one_line(text, limit), style))


def joined(*parts: Text | None, by: str = " · ") -> Text:
    return Text.assemble((by, "dim")).join(part for part in parts if part)


def name(model: str, style: str = "bold") -> Text:
    return ink(model, style, limit=24)


def ago(moment: float, now: float) -> str:
    return "just now" if now - moment < 5 else f"{wording.duration(now - moment)} ago"


def bar(percent: float, cells: int, style: str) -> Text:
    """Full only at 100%, and empty only at 0%."""
    filled = min(cells, max(int(percent > 0), int(percent * cells / 100)))
    return Text.assemble(("▆" * filled, style), ("▁" * (cells - filled), "dim"))


def bar_cells(columns: int) -> int:
    return max(5, min(40, (columns - 48) // 2))


def grid(*rigid: bool) -> Table:
    """A table with no lines. A rigid column is never wrapped."""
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
