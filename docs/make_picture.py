"""Makes status.svg from a real run: Claude Code refuses, and Codex takes over.

Run from the checkout: `uv run python -m docs.make_picture`. It needs tmux, and both agents on PATH.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from changeover.demo.home import Home, throwaway_home
from changeover.demo.script import Fail, Limit, Say
from docs.screens import capture, still
from tests.support.terminal import Terminal, open_terminal

COLUMNS, ROWS = 88, 33
TITLE = "changeover status --watch, after a switch from Claude Code to Codex"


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


def main() -> None:
    with switched_run() as home, open_terminal(home.env, home.project, COLUMNS, ROWS) as terminal:
        terminal.run("changeover", "status", "--watch")
        terminal.wait_for("Ctrl-C")
        screen = capture(terminal)
    Path(__file__).with_name("status.svg").write_text(still(screen, COLUMNS, TITLE), encoding="utf-8")


if __name__ == "__main__":
    main()
