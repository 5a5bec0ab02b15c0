"""Makes status.svg from a real run: Claude Code refuses, and Codex takes over.

Run from the checkout: `uv run python -m docs.make_picture`. It needs tmux, and both agents on PATH.
"""

import io
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from changeover.demo.home import Home, throwaway_home
from changeover.demo.script import Fail, Limit, Say
from tests.support.terminal import Terminal, open_terminal

COLUMNS, ROWS = 88, 33
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 19, 20
BLOCKS = "▁▂▃▄▅▆▇█"
PALETTE = ["484f58", "ff7b72", "3fb950", "d29922", "58a6ff", "bc8cff", "39c5cf", "b1bac4"]
THEME = TerminalTheme((13, 17, 23), (230, 237, 243), [tuple(bytes.fromhex(colour)) for colour in PALETTE])


@contextmanager
def switched_run() -> Iterator[Home]:
    """A home in which `changeover run` has moved to Codex, and is still open."""
    with throwaway_home(["claude", "codex"]) as home, open_terminal(home.env, home.project) as terminal:
        claude, codex = home.models["claude"], home.models["codex"]
        claude.set_limits({"five_hour": Limit(24, 5000), "weekly": Limit(41, 260_000)})
        codex.set_limits({"five_hour": Limit(2, 11_000), "weekly": Limit(18, 400_000)})
        terminal.run("changeover", "run", "--chain", "claude,codex", "Add VAT to the cart.")
        terminal.wait_for("OK")
        for step, used_percent in enumerate([38, 55, 68, 81, 93]):
            _turn(terminal, claude, f"claude {step}", used_percent, 20_000 * (step + 1))
        claude.script(Fail("usage_limit"))
        codex.script(Say("Taking over.", input_tokens=14_000))
        terminal.submit("Now the reduced rate.")
        terminal.wait_for("Taking over.")
        for step, used_percent in enumerate([6, 13, 19, 27, 34]):
            _turn(terminal, codex, f"codex {step}", used_percent, 28_000 + 17_000 * step)
        yield home


def _turn(terminal: Terminal, model, name: str, used_percent: int, fill: int) -> None:
    model.script(
        Say(f"Finished {name}.", input_tokens=fill, delay=1, limits={"five_hour": Limit(used_percent)})
    )
    terminal.submit("Go on.")
    terminal.wait_for(f"Finished {name}.")
    time.sleep(1)  # the status line reports a moment later


def to_svg(screen: str) -> str:
    """Every character is placed on the grid and blocks are drawn, so any monospace font will do."""
    console, lines = Console(file=io.StringIO()), Text.from_ansi(screen.rstrip()).split()
    shapes = []
    for row, line in enumerate(lines):
        column = 0
        for text, style, _ in line.render(console):
            colour = style.color.get_truecolor(THEME) if style and style.color else THEME.foreground_color
            paint = f'fill="{colour.hex}"' + (' opacity=".6"' if style and style.dim else "")
            paint += ' font-weight="bold"' if style and style.bold else ""
            if text.strip():
                shapes.append(f"<g {paint}>{''.join(_cells(text, column, row))}</g>")
            column += len(text)
    width, height = COLUMNS * CELL_WIDTH + 2 * MARGIN, len(lines) * CELL_HEIGHT + 2 * MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-size="15" shape-rendering="crispEdges" '
            'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace">',
            "<title>changeover status --watch, after a switch from Claude Code to Codex</title>",
            f'<rect width="{width}" height="{height}" rx="8" fill="{THEME.background_color.hex}"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _cells(text: str, column: int, row: int) -> Iterator[str]:
    bottom = MARGIN + (row + 1) * CELL_HEIGHT
    for run in re.finditer(rf"([{BLOCKS}])\1*|[^{BLOCKS} ]+", text):
        x, width = MARGIN + (column + run.start()) * CELL_WIDTH, len(run[0]) * CELL_WIDTH
        if run[1]:
            height = CELL_HEIGHT * (BLOCKS.find(run[1]) + 1) / 8
            yield f'<rect x="{x}" y="{bottom - height:g}" width="{width}" height="{height:g}"/>'
        else:
            yield f'<text x="{x}" y="{bottom - 5}" textLength="{width}">{escape(run[0])}</text>'


def main() -> None:
    with switched_run() as home, open_terminal(home.env, home.project, COLUMNS, ROWS) as terminal:
        terminal.run("changeover", "status", "--watch")
        terminal.wait_for("Ctrl-C")
        screen = terminal.tmux("capture-pane", "-p", "-e")
    Path(__file__).with_name("status.svg").write_text(to_svg(screen), encoding="utf-8")


if __name__ == "__main__":
    main()
