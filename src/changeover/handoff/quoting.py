"""The only way from raw text into a handoff: redact, then cut, then quote. Sizes are UTF-8 bytes."""

import re

from changeover.redaction.secrets import redact
from changeover.redaction.terminal_text import printable

BYTES_PER_TOKEN = 3
CUT = "[…]"
# A cut in raw text can split a secret, whose rest would not be recognised. So this many characters, more
# than any secret has, are kept beside each such cut, and dropped after redaction.
MARGIN_CHARS = 8000
# Marks a cut in raw text. No decoded text holds it, since it has half of a surrogate pair.
_GAP = "\0\udfff\0"
# Claude Code 2.1 cuts longer lines from a file that it is given.
_LONG_LINE_CHARS = 1990


def size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "replace"))


def raw_ends(text: str, chars: int) -> str:
    """Drop the middle of a long raw text, keeping enough for `redacted` to show `chars` of each end."""
    window = chars + MARGIN_CHARS
    return text if len(text) <= 2 * window + len(_GAP) else text[:window] + _GAP + text[-window:]


def redacted(text: str, chars: int | None = None) -> str:
    """Make a text safe to show and to cut. Of a long text, only about `chars` at each end are kept."""
    parts = (text if chars is None else raw_ends(text, chars)).split(_GAP)
    head = _safe(parts[0])
    if len(parts) == 1:
        return head
    first, last, tail = parts[0], parts[-1], _safe(parts[-1])
    start, end = head[:-MARGIN_CHARS], tail[MARGIN_CHARS:]
    # Removing colour codes, CRs or secrets shrinks the margin, so that cutting its full length takes wanted
    # text too. Where much is lost, keep what reads the same with the margin and without it.
    if 2 * len(start) < len(first) - MARGIN_CHARS:
        start = max(start, _shared_start(head, _safe(first[:-MARGIN_CHARS])), key=len)
    if 2 * len(end) < len(last) - MARGIN_CHARS:
        end = max(end, _shared_start(tail[::-1], _safe(last[MARGIN_CHARS:])[::-1])[::-1], key=len)
    return f"{start}\n{CUT}\n{end}"


def _shared_start(text: str, other: str) -> str:
    differences = (index for index, (a, b) in enumerate(zip(text, other, strict=False)) if a != b)
    return text[: next(differences, len(other))]


def _safe(text: str) -> str:
    return printable(redact(text))


def excerpt(raw: str, room: int) -> str:
    """Redact a raw text, and cut out its middle if it does not fit."""
    return without_middle(redacted(raw, room).strip("\n").rstrip(), room)


def line(raw: str, room: int) -> str:
    """The start of a raw text, on one line."""
    return shortened(" ".join(redacted(raw, room).split()), room)


def shortened(text: str, room: int) -> str:
    return text if size(text) <= room else head_of(text, room - size("…")) + "…"


def without_middle(text: str, room: int) -> str:
    if size(text) <= room:
        return text
    half = (room - size(CUT) - 2) // 2
    return f"{head_of(text, half)}\n{CUT}\n{tail_of(text, half)}"


def head_of(text: str, room: int) -> str:
    """Return the start of the text that fits, ending at a line or a word if one ends nearby."""
    head = text[: max(room, 0)].encode("utf-8", "replace")[:room].decode("utf-8", "ignore")
    ends = (head.rfind(gap, len(head) * 3 // 4) for gap in "\n ")
    return head[: next((end for end in ends if end > 0), None)]


def tail_of(text: str, room: int) -> str:
    return head_of(text[::-1], room)[::-1]


def wrapped(text: str) -> str:
    """Break the lines that are too long for an agent to read from a file."""

    def wrap(match: re.Match[str]) -> str:
        return "\n".join(match[0][start : start + 1900] for start in range(0, len(match[0]), 1900))

    return re.sub(rf"(?m)^.{{{_LONG_LINE_CHARS},}}", wrap, text) if len(text) >= _LONG_LINE_CHARS else text


def quoted(text: str, voice: str) -> str:
    """Put the text in a code fence that nothing in it can close. `voice` says whose text it is."""
    fence = min(_fence(text, "`"), _fence(text, "~"), key=len) if "```" in text else "```"
    return f"{fence}{voice}\n{text}\n{fence}\n"


def _fence(text: str, mark: str) -> str:
    runs = re.findall(f"{mark}{{3,}}", text) if mark * 3 in text else ()
    return mark * (max(map(len, runs), default=2) + 1)
