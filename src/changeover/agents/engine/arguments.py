"""Editing an agent's argument list, and fitting text to what it can attach."""

import re
from collections.abc import Sequence
from itertools import pairwise

_LINE_NUMBER_BYTES = 8


def without_options(args: Sequence[str], flags: Sequence[str] = (), valued: Sequence[str] = ()) -> list[str]:
    """Drop each of `flags`, and each of `valued` together with its value, however that is attached."""
    kept = []
    expects_value = False
    for word in args:
        is_value = expects_value and not word.startswith("-")
        expects_value = word in valued
        option = _split(word)[0]
        if not (is_value or option in valued or word.partition("=")[0] in flags):
            kept.append(word)
    return kept


def without_value(args: Sequence[str], option: str, value: str) -> list[str]:
    """Drop `option` if it is set to `value`."""
    return without_options(args, valued=[option]) if option_value(args, option) == value else list(args)


def option_values(args: Sequence[str], *spellings: str) -> list[str]:
    """Every value given for an option, in order."""
    words = [part for word in args for part in (_split(word) if _split(word)[0] in spellings else [word])]
    return [value for option, value in pairwise(words) if option in spellings]


def option_value(args: Sequence[str], option: str) -> str | None:
    """The last value given for `option`."""
    values = option_values(args, option)
    return values[-1] if values else None


def with_model(args: Sequence[str], model_id: str | None) -> list[str]:
    """A model that `args` name outranks the config's."""
    is_named = option_value(args, "-m") or option_value(args, "--model")
    return [*args, "--model", model_id] if model_id and not is_named else list(args)


def _split(word: str) -> list[str]:
    """The option and the value in `--name=value`, `-n=value` or `-nvalue`. Any other word stays whole."""
    if word.startswith("--"):
        return word.split("=", 1)
    if word.startswith("-") and len(word) > 2:
        return [word[:2], word[2:].removeprefix("=")]
    return [word]


def in_parts(text: str, part_bytes: int) -> list[str]:
    """`text` in pieces that fit an agent's cap on one attached file, with a number put on each line."""
    parts, start, size = [], 0, 0
    for piece in re.finditer(r"[^\n]{1,4000}\n?|\n", text):
        cost = len(piece[0].encode("utf-8", "replace")) + _LINE_NUMBER_BYTES
        if size + cost > part_bytes:
            parts.append(text[start : piece.start()])
            start, size = piece.start(), 0
        size += cost
    return [*parts, text[start:]]
