"""Draws captured terminal screens as SVG, with no script or outside font, so that GitHub shows them.

Every word is placed on the grid, and blocks and rules are drawn as shapes, so any monospace font will do.
"""

import io
import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from tests.support.terminal import Terminal

CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 19, 20
PALETTE = ["484f58", "ff7b72", "3fb950", "d29922", "58a6ff", "bc8cff", "39c5cf", "b1bac4"]
THEME = TerminalTheme((13, 17, 23), (230, 237, 243), [tuple(bytes.fromhex(colour)) for colour in PALETTE])

# The rectangles that make up a character: left, top, width and height, in eighths of a cell.
SHAPES = {
    **{bar: [(0, 8 - height, 8, height)] for height, bar in enumerate("▁▂▃▄▅▆▇█", start=1)},
    "─": [(0, 4, 8, 0.45)],
    "⎿": [(3, 0, 1, 6), (3, 6, 5, 0.45)],
    "▀": [(0, 0, 8, 4)],
    "▌": [(0, 0, 4, 8)],
    "▐": [(4, 0, 4, 8)],
    "▘": [(0, 0, 4, 4)],
    "▝": [(4, 0, 4, 4)],
    "▛": [(0, 0, 8, 4), (0, 4, 4, 4)],
    "▜": [(0, 0, 8, 4), (4, 4, 4, 4)],
}
# Few fonts have the first of these.
_LOOKALIKES = str.maketrans("⏵", "▸")
_DRAWN = "".join(SHAPES)
_PIECE = re.compile(rf"(?P<shape>(?P<bar>[▁-█─▀])(?P=bar)*|[{_DRAWN}])|[!-~]+|\S")


class Frame(NamedTuple):
    screen: str
    caption: str
    seconds: float


def capture(terminal: Terminal) -> str:
    """The screen with its colours."""
    return terminal.tmux("capture-pane", "-p", "-e", "-N")


def still(screen: str, columns: int, title: str) -> str:
    lines = _lines(screen.rstrip())
    rows = [f'<g transform="translate(0 {row * CELL_HEIGHT})">{line}</g>' for row, line in enumerate(lines)]
    return _document(rows, columns, len(lines), title)


def animation(frames: Sequence[Frame], columns: int, rows: int, title: str) -> str:
    """Show the frames in a loop, each above its caption. Where nothing may move, the last one shows."""
    total = sum(frame.seconds for frame in frames)
    line_ids: dict[str, str] = {}
    groups, styles, start = [], [], 0.0
    for number, frame in enumerate(frames):
        caption = f"\x1b[1;38;5;231;48;5;25m{frame.caption.center(columns)}"
        uses = [
            f'<use href="#{line_ids.setdefault(line, f"l{len(line_ids)}")}" y="{row * CELL_HEIGHT}"/>'
            for row, line in [*enumerate(_lines(frame.screen)), (rows + 1, _lines(caption)[0])]
            if line
        ]
        opacity = int(number == len(frames) - 1)
        groups.append(f'<g id="f{number}" opacity="{opacity}">{"".join(uses)}</g>')
        end = start + frame.seconds
        styles.append(
            f"#f{number}{{animation:f{number} {total:g}s step-end infinite}}"
            f"@keyframes f{number}{{0%{{opacity:0}}{start / total:.2%}{{opacity:1}}"
            f"{end / total:.2%}{{opacity:0}}}}"
        )
        start = end
    style = ["<style>@media (prefers-reduced-motion: no-preference){", *styles, "}</style>"]
    definitions = ["<defs>", *(f'<g id="{name}">{line}</g>' for line, name in line_ids.items()), "</defs>"]
    return _document([*style, *definitions, *groups], columns, rows + 2, title)


def _document(content: Sequence[str], columns: int, rows: int, title: str) -> str:
    width, height = columns * CELL_WIDTH + 2 * MARGIN, rows * CELL_HEIGHT + 2 * MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-size="15" shape-rendering="crispEdges" '
            'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace">',
            f"<title>{escape(title)}</title>",
            f'<rect width="{width}" height="{height}" rx="8" fill="{THEME.background_color.hex}"/>',
            f'<g transform="translate({MARGIN} {MARGIN})">',
            *content,
            "</g></svg>\n",
        ]
    )


def _lines(screen: str) -> list[str]:
    """Each line of the screen as SVG elements, drawn as if it were the top one."""
    console = Console(file=io.StringIO())
    return ["".join(_runs(line, console)) for line in Text.from_ansi(screen.translate(_LOOKALIKES)).split()]


def _runs(line: Text, console: Console) -> Iterator[str]:
    column = 0
    for text, given, _ in line.render(console):
        style = given or Style.null()
        ink = style.color.get_truecolor(THEME) if style.color else THEME.foreground_color
        paper = THEME.background_color
        if style.bgcolor:
            paper = style.bgcolor.get_truecolor(THEME, foreground=False)
        if style.reverse:
            ink, paper = paper, ink
        if paper != THEME.background_color:
            yield f'<g fill="{paper.hex}">{_rectangle(column, 0, cell_len(text), 1)}</g>'
        if text.strip():
            paint = f'fill="{ink.hex}"' + (' opacity=".6"' if style.dim else "")
            paint += ' font-weight="bold"' if style.bold else ""
            yield f"<g {paint}>{''.join(_pieces(text, column))}</g>"
        column += cell_len(text)


def _pieces(text: str, first_column: int) -> Iterator[str]:
    for piece in _PIECE.finditer(text):
        column, cells = first_column + cell_len(text[: piece.start()]), cell_len(piece[0])
        if piece["shape"]:
            for left, top, width, height in SHAPES[piece[0][0]]:
                yield _rectangle(column + left / 8, top / 8, cells * width / 8, height / 8)
        else:
            place = f'x="{column * CELL_WIDTH}" y="{CELL_HEIGHT - 5}" textLength="{cells * CELL_WIDTH}"'
            yield f"<text {place}>{escape(piece[0])}</text>"


def _rectangle(column: float, row: float, columns: float, rows: float) -> str:
    place = f'x="{column * CELL_WIDTH:g}" y="{row * CELL_HEIGHT:g}"'
    return f'<rect {place} width="{columns * CELL_WIDTH:g}" height="{rows * CELL_HEIGHT:g}"/>'
