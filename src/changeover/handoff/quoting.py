"""The only way from raw text into a handoff: redact, then cut, then quote. Sizes are UTF-8 bytes."""

import re
from functools import lru_cache

from changeover.redaction.secrets import known_secrets, redact
from changeover.redaction.terminal_text import printable

BYTES_PER_TOKEN = 3
CUT = "[…]"
# Longer than any secret. It is redacted along with the text beside it, and then thrown away.
MARGIN_CHARS = 8000
_REMEMBERED_CHARS = 4000
# No decoded text holds this: it is half of a surrogate pair.
_GAP = "\0\udfff\0"
# Claude Code 2.1 cuts longer lines from a file that it is given.
_LONG_LINE = re.compile(r"^.{1990,}", re.MULTILINE)


def size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "replace"))


def raw_ends(text: str, chars: int) -> str:
    """Enough of a long raw text to show `chars` of each end later. This cut is never shown."""
    window = chars + MARGIN_CHARS
    return text if len(text) <= 2 * window + len(_GAP) else text[:window] + _GAP + text[-window:]


def redacted(text: str, chars: int | None = None) -> str:
    """Safe to show and to cut. Of a long text, only about `chars` at each end."""
    parts = (text if chars is None else raw_ends(text, chars)).split(_GAP)
    head = _safe(parts[0])
    if len(parts) == 1:
        return head
    return f"{head[:-MARGIN_CHARS]}\n{CUT}\n{_safe(parts[-1])[MARGIN_CHARS:]}"


def _safe(text: str) -> str:
    if len(text) > _REMEMBERED_CHARS:
        return printable(redact(text))
    return _remembered(text, frozenset(known_secrets))


@lru_cache(maxsize=1024)
def _remembered(text: str, secrets: frozenset[str]) -> str:
    """A switch drafts its handoff several times. `secrets` makes a result lapse once another is learnt."""
    return printable(redact(text))


def excerpt(raw: str, room: int) -> str:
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
    """Ends at a line or a word, if one ends nearby."""
    head = text[: max(room, 0)].encode("utf-8", "replace")[:room].decode("utf-8", "ignore")
    ends = (head.rfind(gap, len(head) * 3 // 4) for gap in "\n ")
    return head[: next((end for end in ends if end > 0), None)]


def tail_of(text: str, room: int) -> str:
    return head_of(text[::-1], room)[::-1]


def wrapped(text: str) -> str:
    def wrap(match: re.Match[str]) -> str:
        return "\n".join(match[0][start : start + 1900] for start in range(0, len(match[0]), 1900))

    return _LONG_LINE.sub(wrap, text)


def quoted(text: str, voice: str) -> str:
    """In a fence that nothing in `text` can close. `voice` says whose text it is."""
    fence = min(_fence(text, "`"), _fence(text, "~"), key=len)
    return f"{fence}{voice}\n{text}\n{fence}\n"


def _fence(text: str, mark: str) -> str:
    runs = re.findall(f"{mark}{{3,}}", text) if mark * 3 in text else ()
    return mark * (max(map(len, runs), default=2) + 1)
