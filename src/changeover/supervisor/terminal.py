"""The user's terminal, which we lend to one agent at a time and take back as it was."""

import contextlib
import sys
import time

from changeover.redaction.inert import one_line

if sys.platform == "win32":
    from changeover.supervisor.windows import idle_seconds, restore_modes, save_modes
else:
    from changeover.supervisor.posix import idle_seconds, restore_modes, save_modes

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
# The system notes a terminal's last read only to within 8 seconds.
_QUIET_SECONDS = 20


class Terminal:
    def __init__(self, *, interactive: bool) -> None:
        self._modes = save_modes() if interactive else None
        self.is_lent = False
        """Whether an agent is drawing on it."""

    def restore(self) -> None:
        self.is_lent = False
        if self._modes is not None:
            _write(f"{RESET_SEQUENCES}\r\x1b[J")
        self.drop_input()

    def drop_input(self) -> None:
        """A stray `y`, typed for the last agent or while none ran, would answer the next one's question."""
        if self._modes is not None:
            restore_modes(self._modes)

    def tell(self, line: str) -> None:
        line = f"changeover: {one_line(line, 1000)}"
        if not self.is_lent:
            with contextlib.suppress(OSError):
                print(line, file=sys.stderr, flush=True)
            return
        # The top row, with the cursor put back: the agent's own drawing goes on undisturbed.
        time.sleep(0.5)
        _write(f"\x1b7\x1b[H\x1b[0;7m{line}\x1b[0m\x1b[K\x1b8\a")

    def is_quiet(self) -> bool:
        return self._modes is not None and idle_seconds() > _QUIET_SECONDS


def _write(text: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may have been closed
        sys.stdout.write(text)
        sys.stdout.flush()
