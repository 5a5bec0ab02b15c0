"""The user's terminal, which we lend to one agent at a time and take back as it was."""

import contextlib
import sys
import time

from changeover.system.messages import message_rows, say

if sys.platform == "win32":
    from changeover.system.windows import Console as Device
else:
    from changeover.system.pseudo_terminal import PseudoTerminal as Device

# What a full-screen program turns on, and leaves on when a signal ends it.
RESET_SEQUENCES = (
    "\x1b[?2026l"  # synchronised output
    "\x1b[<99u"  # the kitty keyboard protocol, which each screen keeps for itself
    "\x1b[?1049h\x1b[?1049l"  # the alternate screen: entered first, so that leaving never moves the cursor
    "\x1b[<99u\x1b[>4;0m"  # keyboard protocols
    "\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1007l"  # the mouse
    "\x1b[?1004l\x1b[?2004l\x1b[?2031l"  # focus reports, bracketed paste, theme reports
    "\x1b7\x1b[r\x1b8"  # the scrolling region
    "\x1b[0m\x1b[0 q\x1b[?25h"  # colours and the cursor
)


class Terminal:
    def __init__(self, *, interactive: bool) -> None:
        self.device = Device() if interactive else None
        self.is_lent = False
        """Whether an agent is drawing on it."""
        self._to_repeat: list[str] = []
        self._rows_covered = 0

    def take_back(self, *, reset: bool) -> None:
        """Take the terminal back. `reset` undoes the screen modes that an ended agent may have left on."""
        self.is_lent, self._rows_covered = False, 0
        if self.device:
            self.device.take_back()
            if reset:
                _write(f"{RESET_SEQUENCES}\r\x1b[J")

    def tell(self, line: str, *, lasting: bool = False) -> None:
        """Show the user a line. A `lasting` one is shown again if the next agent's screen covers it."""
        if not self.is_lent:
            if lasting:
                self._to_repeat.append(line)
            say(line)
            return
        time.sleep(0.5)
        rows = message_rows(line, sys.stdout)
        # A shorter line must not leave the end of the one before it on the screen.
        blanks, self._rows_covered = [""] * (self._rows_covered - len(rows)), len(rows)
        # The top rows, with the cursor put back: the agent's own drawing goes on undisturbed.
        drawn = "\r\n".join(f"\x1b[0;7m{row}\x1b[0m\x1b[K" for row in rows + blanks)
        _write(f"\x1b7\x1b[H{drawn}\x1b8\a")

    def tell_later(self, line: str) -> None:
        """Show a line only if the next agent's screen covers what was said before it started."""
        self._to_repeat.insert(0, line)

    def repeat_lasting_lines(self) -> None:
        lines, self._to_repeat = self._to_repeat, []
        if lines and self.is_lent and self.device and self.device.hides_earlier_lines:
            self.tell(" ".join(lines))


def _write(text: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may have been closed
        sys.stdout.write(text)
        sys.stdout.flush()
