"""Cuts text into passages that are short enough to show whole."""

import re
from collections.abc import Iterator

from msgspec import Struct

_PASSAGE = r"(?s).{1,800}\Z|.{200,800}\n|.{200,800}\s|.{1,800}"
_HEADING = r"#{1,6} "
_FAILED = "(Failed)"
_LIST_ITEM = r"(?:[-*+]|\d+[.)]) "


class Entry(Struct, frozen=True, gc=False):
    """One thing that was said or written."""

    role: str
    """`user`, `agent`, `command`, `plan`, `summary`, `note` or `memory`."""
    text: str
    at: float | None = None
    line: int | None = None


def command_text(command: str, failure: str | None) -> str:
    """The text of a `command` entry. `failure` is the output of one that failed."""
    return f"$ {command}" if failure is None else f"$ {command}\n{_FAILED}\n{failure}"


def command_in(text: str) -> str:
    """The command that `command_text` was given."""
    return text.removeprefix("$ ").partition(_FAILED)[0]


def split(text: str) -> list[str]:
    """Redact first: a cut can hide a secret."""
    return [passage for piece in re.findall(_PASSAGE, text) if (passage := piece.strip())]


def markdown_entries(text: str) -> Iterator[Entry]:
    """Each paragraph and list item, under its heading."""
    heading = ""
    for line, block in _blocks(text):
        if re.match(_HEADING, block):
            heading, _, block = block.partition("\n")
            heading = heading[:200]
        if block:
            yield Entry("memory", f"{heading}\n{block}".strip(), line=line)


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    block: list[str] = []
    in_code = False
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if block and not in_code and (not line.strip() or re.match(f"{_HEADING}|{_LIST_ITEM}", line)):
            yield number - len(block), "\n".join(block)
            block = []
        in_code ^= line.count("```") % 2 == 1
        if block or line.strip():
            block.append(line)
    if block:
        yield number + 1 - len(block), "\n".join(block)
