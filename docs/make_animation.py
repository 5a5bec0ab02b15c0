"""Makes switch.svg from a real run under the alias: Claude Code hits its limit, and Codex goes on.

Run from the checkout: `uv run python -m docs.make_animation`. It needs tmux, and both agents on PATH.
The screens are as captured, except that the throwaway home is written `~`. The pace is set for reading.
"""

import re
import time
from pathlib import Path

from changeover.demo.demo import AGENTS, TASK, set_house_rules
from changeover.demo.home import Home, throwaway_home
from changeover.demo.script import Fail, Limit, Run, Say, Write
from docs.screens import Frame, animation, capture
from tests.support.terminal import Terminal, open_terminal

COLUMNS, ROWS = 80, 29
TITLE = "Claude Code hits its usage limit, and Codex finishes the task in the same terminal"
ANSWER = "VAT is added in whole pence, and TOTAL keeps its name."
GROSS = "from vat import VAT_RATE\ndef gross(pence): return pence * (100 + VAT_RATE) // 100\n"
PATIENCE_SECONDS = 60


class Recorder:
    def __init__(self, terminal: Terminal, home: Home) -> None:
        self.frames: list[Frame] = []
        self._terminal, self._home = terminal, home

    def keep(self, text: str, caption: str, seconds: float) -> None:
        """Keep the first screen that shows `text`. Some last only a moment, so this polls with no pause."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while text not in (screen := capture(self._terminal)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{text!r} never showed. The screen:\n{screen}")
        # The line is padded to its old length, so that its background still reaches the edge.
        root = str(self._home.root)
        screen = re.sub(rf"{re.escape(root)}(\S*)", lambda path: f"~{path[1]}".ljust(len(path[0])), screen)
        if self._home.root.name in screen:
            raise ValueError(f"The home's path is split over lines. Set a shorter TMPDIR.\n{screen}")
        self.frames.append(Frame(screen, caption, seconds))


def prepare(home: Home) -> None:
    set_house_rules(home)
    config = home.root / ".config" / "changeover" / "config.yaml"
    config.parent.mkdir(parents=True)
    config.write_text("models: {primary: claude, secondary: codex}\n", encoding="utf-8")

    # Each delay holds the screen before it still for long enough to be captured.
    claude, codex = (home.models[agent] for agent in AGENTS)
    claude.set_limits({"five_hour": Limit(91, 7800), "weekly": Limit(41, 260_000)})
    plan = "I'll put the rate in a module of its own."
    claude.script(
        Write("vat.py", "VAT_RATE = 20\n", text=plan, input_tokens=42_000, delay=1),
        Fail("usage_limit", limits={"five_hour": Limit(100)}, delay=4),
    )
    codex.script(
        Run("rm cart.py", text="vat.py has the rate already. I'll write the cart anew.", delay=3),
        Write("gross.py", GROSS, delay=2),
        Say(ANSWER, delay=2),
    )


def record(terminal: Terminal, home: Home) -> list[Frame]:
    recorder = Recorder(terminal, home)
    for command in ("alias claude='changeover claude'", f'claude "{TASK}"'):
        terminal.type(command)
        recorder.keep(command, "Set one alias, and work as you always do", 1.6)
        terminal.press("Enter")
    recorder.keep("% full", "It is Claude Code itself, and the status line shows the limit coming", 3.5)
    recorder.keep("hit your", "Claude Code hits its limit mid-task", 2.5)
    recorder.keep("Over to codex", "Nobody types anything", 2)
    recorder.keep("switch --back", "Codex has the task, the work so far and your CLAUDE.md", 3.5)
    recorder.keep("Do not", "What you denied to Claude Code is denied to Codex", 4)
    terminal.wait_for_answer(ANSWER)
    recorder.keep(ANSWER, "After the reset, your next prompt goes back to Claude Code", 5)
    return recorder.frames


def main() -> None:
    with throwaway_home(AGENTS) as home, open_terminal(home.env, home.project, COLUMNS, ROWS) as terminal:
        prepare(home)
        frames = record(terminal, home)
    picture = animation(frames, COLUMNS, ROWS, TITLE)
    Path(__file__).with_name("switch.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    main()
