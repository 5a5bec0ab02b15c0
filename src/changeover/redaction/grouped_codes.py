"""Finds licence keys and recovery codes, which are written in groups of equal length: `7KQ2M-X9PLD-44RTA`."""

import re
from collections.abc import Iterator

from changeover.redaction import values
from changeover.redaction.values import Span

LABELS = ("licen", "serial ", "serial:", "recovery", "activation", "backup code", "product key")
CODE = r"(?a)(?<![\w/.-])[^\W_]{4,8}+(?:-[^\W_]{4,8}+){1,11}+(?![\w/-]|\.\w)"
# What may stand between two codes of a list: white space, punctuation and the item's number.
LIST_MARKS = " \t\r\f\n,.)*-\"'`0123456789"
REACH = 60  # The most characters between a label or a code and the next code.


def find(text: str, lower: str) -> Iterator[Span]:
    if "-" not in text or not _has_label(lower):
        return
    previous_end = None
    for code in re.finditer(CODE, text):
        if not _is_code(code[0]):
            continue
        start = code.start()
        continues_a_list = (
            previous_end is not None
            and start - previous_end <= REACH
            and not text[previous_end:start].strip(LIST_MARKS)
        )
        if continues_a_list or _has_label(lower[max(0, start - REACH) : start]):
            previous_end = code.end()
            yield code.span()


def _has_label(lower: str) -> bool:
    return any(map(lower.__contains__, LABELS))


def _is_code(value: str) -> bool:
    """Whether the groups are alike and random, unlike words, a range of years or a placeholder."""
    groups = value.split("-")
    if len(set(map(len, groups))) > 1 or len(set(value)) < 6 or values.is_placeholder(value):
        return False
    if not any(map(str.isalpha, value)):
        return len(value) >= 17 and not value.startswith("20")  # A date and a time also come in groups.
    if value.isupper() and len(groups) >= 4:
        return True
    is_mixed = len(values.words(value)) > len(groups)  # Some group has both letters and digits.
    return is_mixed and (value.isupper() or value.islower())
