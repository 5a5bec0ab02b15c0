"""Finds private keys: PEM, OpenSSH, PGP and PuTTY, whole or cut off at either end."""

import re
from collections.abc import Iterator

from changeover.redaction.values import Span, is_random

MARKER = (
    r"(?:-{3,5} ?)?\b(BEGIN|END) [A-Z0-9 ]{0,24}"
    r"(?:PRIVATE KEY|SECRET KEY|Static key V1)(?: BLOCK)?(?: ?-{3,5})?"
)
PUTTY = r"Private-Lines: \d++\s++((?:[^P]|P(?!rivate-)){0,8000}+Private-MAC: \w+|(?:\s*+[\w+/=]{16,}+)++)"
# What may stand around a line of a key: a diff's sign, a line number, grep's path, a comment, quotes.
GREP = r"(?:\S{1,200}[:-]\d++[:-])?"
LINE = GREP + r"[^A-Za-z\n]{0,40}?([A-Za-z0-9+/]++=*+)(?:\.\.\.|…)?[^\w\n]{0,12}+"
FIELD = GREP + r"[^A-Za-z]{0,40}+(?:(?:Proc-Type|DEK-Info|Version|Comment|Private-MAC): .*)?\s*+"


def find(text: str) -> Iterator[Span]:
    if "Private-Lines: " in text:
        yield from (putty.span(1) for putty in re.finditer(PUTTY, text))
    if " KEY" not in text and "Static key" not in text:
        return
    markers = list(re.finditer(MARKER, text))
    covered = 0
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        if marker[1] == "END":
            above = text[covered : marker.start()]
            if length := _body_length(above.split("\n")[::-1]):
                yield marker.start() - length, marker.end()
            covered = marker.end()
            continue
        below = text[marker.end() : following.start() if following else len(text)]
        if following and following[1] == "END" and _is_whole_body(below):
            yield marker.start(), following.end()
        elif length := _cut_body_length(below):
            yield marker.start(), marker.end() + length
        covered = marker.end()


def _is_whole_body(body: str) -> bool:
    """Whether a key stands between two markers. Code and prose that mention them have mostly short words."""
    encoded = sum(map(len, re.findall(r"[A-Za-z0-9+/]{16,}+", body)))
    return encoded > len(body) / 4 or (body.strip().isalnum() and "\n" in body)


def _cut_body_length(below: str) -> int:
    on_one_line = re.match(r"(?: ?[A-Za-z0-9+/]{16,}+=*+)++(?: [A-Za-z0-9+/=]++$)?", below)
    return on_one_line.end() if on_one_line else _body_length(below.split("\n"))


def _body_length(lines: list[str]) -> int:
    """How far the lines of a key reach from its marker. Only the first or the last may be short."""
    length = reach = short_lines = 0
    for line in lines:
        reach += len(line) + 1
        encoded = re.fullmatch(LINE, line) if len(line) < 8000 else None
        longest = max(re.findall(r"[A-Za-z0-9+/]++", line), key=len, default="")
        if encoded and len(longest) >= 16 and (len(longest) >= 40 or is_random(longest)):
            length, short_lines = reach - 1, 0
        elif re.fullmatch(FIELD, line):
            continue
        elif encoded and not short_lines:
            length, short_lines = length and reach - 1, 1
        else:
            break
    return length
