"""Our own lines to the user, broken between words where a terminal would break them anywhere."""

import contextlib
import os
import re
import sys
from typing import TextIO

from changeover.redaction.terminal_text import one_line

_MOST_CHARS = 1000
# A command in backticks counts as one word, so that it can be copied whole.
_WORD = r"(?:`[^`]*`|\S)+"


def say(line: str) -> None:
    """Write a line on standard error, under our name."""
    with contextlib.suppress(OSError):  # The terminal may have been closed.
        print(*message_rows(line, sys.stderr), sep="\n", file=sys.stderr, flush=True)


def message_rows(line: str, stream: TextIO) -> list[str]:
    return rows_for(stream, f"changeover: {one_line(line, _MOST_CHARS)}")


def rows_for(stream: TextIO, line: str, *, indent: int = 0) -> list[str]:
    """Break `line` to fit the stream's terminal, less `indent` columns. A file or a pipe gets it whole."""
    try:
        # The last column stays empty, because erasing the rest of a full row would erase its last character.
        width = os.get_terminal_size(stream.fileno()).columns - indent - 1
    except (OSError, ValueError):
        return [line]
    if width <= 0 or len(line) <= width:
        return [line]
    rows: list[str] = []
    for word in re.findall(_WORD, line):
        if rows and len(rows[-1]) + 1 + len(word) <= width:
            rows[-1] += f" {word}"
        else:
            rows.append(word)
    return rows


def home_relative(text: str) -> str:
    """Write the home folder as `~` at the start of each path in `text`."""
    home = os.path.join(os.path.realpath(os.path.expanduser("~")), "")
    return re.sub(rf"(?<!\S){re.escape(home)}", lambda _: f"~{os.sep}", text) if len(home) > 1 else text
