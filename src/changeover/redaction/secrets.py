"""Replaces the secrets in a text. Each finder gives spans; overlapping spans become one mark."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain

from changeover.redaction import (
    assignments,
    calls,
    grouped_codes,
    logins,
    nearby,
    private_keys,
    prose,
    public,
    tables,
    terminal_text,
    tokens,
    unnamed,
)
from changeover.redaction.patterns import GUESSING_JUDGES, PAIRS, RULES, triggers_in
from changeover.redaction.values import Span

REDACTED = "[REDACTED]"
MAX_PASSES = 4
_REMEMBERED_CHARS = 4000
# What a reader does not see: terminal codes, also when quoted in JSON or code, and zero-width marks.
HIDDEN = (
    rf"(?:{terminal_text.ESCAPE}|(?:\\u001[bB]|\\x1b|\\033)\[[\d;]*+m"
    rf"|(?!\r){terminal_text.CONTROL}|[\u200b-\u200d\ufeff])++"
)
QUOTE_ESCAPES = r'(?<!\\)\\++(?=")'
DIFF_SIGN = r"(?m)^(?:\+|-(?!-{4}[A-Z]))"
# Escapes in JSON, HTML or a URL, each with white space of the same length to stand in for it during a search,
# so that offsets stay valid. A form feed marks a line end that was escaped.
BREAKS = (
    ("\\\\n", "\f\f\n"),
    ("\\n", "\f\n"),
    ("\\r\f", "\f\f\f"),
    ("\\t", "\t\t"),
    ("&quot;:&quot;", '"     :     "'),
    ("&quot;: &quot;", '"     :      "'),
    ("&quot;", '"     '),
    ("Bearer%20", "Bearer   "),
)

known_secrets: set[str] = set()
"""The secrets that `learn_secrets` has seen. They are removed from every text until the process ends."""


def redact(text: str) -> str:
    """Replace each secret, whole, with `[REDACTED]`. All other text stays as it is."""
    # A mark changes the surroundings of its neighbours, so look again until nothing more is found.
    for _ in range(MAX_PASSES):
        spans = _find_through_controls(text) if _has_controls(text) else _find(text)
        if '\\"' in text:  # Code inside a JSON string
            spans = chain(spans, _find_without(QUOTE_ESCAPES, text))
        redacted = _replace(text, spans)
        if redacted == text:
            break
        text = redacted
    return text


def secrets_in(text: str) -> set[str]:
    """The secrets that one search of the text finds."""
    return {text[start:end] for start, end in _find(text)} if text else set()


def _has_controls(text: str) -> bool:
    is_quoted = "\\" in text and any(code in text for code in ("\\u001", "\\x1b", "\\033"))
    return is_quoted or not terminal_text.is_plain(text.replace("\r", ""))


def _find_known(text: str) -> Iterator[Span]:
    for secret in filter(text.__contains__, tuple(known_secrets)):
        pattern = re.escape(secret)
        if secret.isalpha() or secret.isdigit():  # As part of a name or a path, it is only a word.
            pattern = rf"(?a)(?<![\w/]){pattern}(?![\w/]|\.\w)"
        yield from (match.span() for match in re.finditer(pattern, text))


def _find(text: str) -> Iterator[Span]:
    for escape, blank in BREAKS:
        if escape[0] in text:  # Looking for one character is much faster.
            text = text.replace(escape, blank)
    if "\n@@ " in text:
        text = re.sub(DIFF_SIGN, " ", text)
    text = public.without_public_blocks(text)
    yield from _find_known(text)
    yield from (_recognised if len(text) > _REMEMBERED_CHARS else _remembered)(text)


def _recognised(text: str) -> tuple[Span, ...]:
    """Run every finder."""
    lower = text.encode("ascii", "replace").decode().lower()  # Unlike text.lower(), keeps every offset.
    return (
        *private_keys.find(text),
        *tokens.find(text),
        *assignments.find(text, lower),
        *prose.find(text, lower),
        *nearby.find(text, lower),
        *unnamed.find(text, lower),
        *logins.find(text, lower),
        *grouped_codes.find(text, lower),
        *calls.find(text),
        *tables.find(text, lower),
        *_find_by_patterns(text, lower),
    )


# A short text is often searched again: first to learn its secrets, and then for each draft of a handoff.
_remembered = lru_cache(maxsize=1024)(_recognised)


def _find_by_patterns(text: str, lower: str) -> Iterator[Span]:
    present = triggers_in(lower)
    if not present:
        return
    text = text.replace("“", '"').replace("”", '"')
    for triggers, pattern, is_secret in RULES:
        if not present.isdisjoint(triggers):
            for match in re.finditer(pattern, text, re.ASCII):
                start, end = match.span(match.lastindex or 0)
                if not is_secret(text[start:end][: assignments.JUDGED_LENGTH]):
                    continue
                if is_secret not in GUESSING_JUDGES or not public.is_public(text, start, end):
                    yield start, end
    for triggers, pattern in PAIRS:
        if not present.isdisjoint(triggers):
            pairs = re.finditer(pattern, text, re.ASCII)
            yield from assignments.spans(
                text, ((pair[pair.lastindex or 0], " ", pair.end()) for pair in pairs)
            )


def _find_without(hidden: str, text: str) -> Iterator[Span]:
    """Search the text without what `hidden` matches, and give the spans as offsets into the whole text."""
    if not (spans := list(_find(re.sub(hidden, "", text)))):
        return
    from bisect import bisect_left, bisect_right  # Imported late, since few texts need it.

    positions, shifts = [], [0]
    for match in re.finditer(hidden, text):
        positions.append(match.start() - shifts[-1])
        shifts.append(shifts[-1] + len(match[0]))
    for start, end in spans:
        yield start + shifts[bisect_right(positions, start)], end + shifts[bisect_left(positions, end)]


def _find_through_controls(text: str) -> Iterator[Span]:
    """Look at the text as it is shown, since a colour code can split a secret or touch its start."""
    yield from _find_without(HIDDEN, text)
    yield from tokens.find(re.sub(HIDDEN, lambda control: " " * len(control[0]), text))
    if "\x1b]" in text:  # A terminal link does not show its target, which may still hold a secret.
        for control in re.finditer(r"\x1b\]([^\x07\x1b\n]++)", text):
            offset = control.start(1)
            yield from ((offset + start, offset + end) for start, end in _find(control[1]))


def _replace(text: str, spans: Iterable[Span]) -> str:
    kept: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not kept:
            kept += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join([*kept, text[position:]])
