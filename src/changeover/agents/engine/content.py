"""Reads a message's content, which many agents write either as a string or as a list of typed blocks."""

from changeover.fastpath.values import objects_in, text
from changeover.system.stored import Json


def blocks_in(content: object, kind: str) -> list[Json]:
    """Return the blocks whose `type` is `kind`. A string counts as one block of text."""
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else objects_in(content)
    return [block for block in blocks if block.get("type") == kind]


def words_in(content: object, separator: str = "\n") -> str:
    """Return the text of a message, without its reasoning, images and tool calls."""
    return separator.join(filter(None, (text(block.get("text")) for block in blocks_in(content, "text"))))
