"""Shortens a long, redacted text to its two ends and whatever stands out between them."""

import re
from collections.abc import Callable, Iterable, Iterator

from changeover.handoff.cues import error_rank, is_decision, is_prose, is_rule, sentences, shape
from changeover.handoff.quoting import CUT, head_of, shortened, size, tail_of

_JOINT = f"\n{CUT}\n"
_PIECE_BYTES = 300
# Enough of each end to show what a log looks like.
_REPETITIVE_END_BYTES = 400
_ERRORS = 12


def abridged_prose(text: str, room: int) -> str:
    """Keeps rules and decisions, the latest first, and sentences that stand alone in a paste."""
    return _abridged(text, room, _telling_sentences)


def abridged_output(text: str, room: int) -> str:
    """Keeps the lines that tell of an error, and then the lines around them."""
    return _abridged(text, room, _error_lines)


def _abridged(text: str, room: int, choose: Callable[[str], Iterable[str]]) -> str:
    if size(text) <= room:
        return text
    lines = text.split("\n")
    is_repetitive = len(set(map(shape, lines))) < len(lines) / 4
    longest_end = _REPETITIVE_END_BYTES if is_repetitive else room
    end = min(room // 5, longest_end)
    start, stop = len(head_of(text, end)), len(text) - len(tail_of(text, end))
    left = room - 2 * end - size(_JOINT)
    spans = []
    middle = text[text.rfind("\n", 0, start) + 1 :]
    for piece in choose(middle):
        at = text.rfind(piece)
        if at < stop and at + len(piece) > start:
            piece = shortened(piece, _PIECE_BYTES).removesuffix("…")
            if left < size(piece + _JOINT):
                break
            left -= size(piece + _JOINT)
            spans.append((at, at + len(piece)))
    end = min(end + left // 2, longest_end)
    return _joined(
        text, [(0, len(head_of(text, end))), *spans, (len(text) - len(tail_of(text, end)), len(text))]
    )


def _joined(text: str, spans: list[tuple[int, int]]) -> str:
    parts, position = [], 0
    for start, end in sorted(spans):
        if end > position:
            gap = text[position:start]
            parts += [_JOINT if size(gap) > size(_JOINT) else gap, text[max(start, position) : end]]
            position = end
    return "".join(parts)


def _telling_sentences(text: str) -> Iterator[str]:
    every = sentences(text)
    newest_first = [*reversed({shape(sentence): sentence for sentence in every}.values())]
    short = [sentence for sentence in newest_first if len(sentence) < _PIECE_BYTES]
    rules = dict.fromkeys(sentence for sentence in short if is_rule(sentence) or is_decision(sentence))
    prose = [sentence for sentence in short if is_prose(sentence)]
    is_rare = len(prose) < len(every) / 4
    yield from (sentence for sentence in prose if sentence in rules)
    yield from (sentence for sentence in prose if is_rare and sentence not in rules)
    yield from (sentence for sentence in rules if not is_prose(sentence))


def _error_lines(text: str) -> Iterator[str]:
    lines = text.split("\n")
    last_of_shape = {shape(line): index for index, line in enumerate(lines)}
    ranks = {index: rank for index in last_of_shape.values() if (rank := error_rank(lines[index]))}
    # A build's first error causes the rest, and a traceback's last line names it: take from both ends.
    order = {index: min(place, len(ranks) - 1 - place) for place, index in enumerate(sorted(ranks))}
    errors = sorted(ranks, key=lambda index: (-ranks[index], order[index], -index))[:_ERRORS]
    near = dict.fromkeys(index + step for step in (0, 1, -1, -2, 2, -3, 3) for index in errors)
    return (lines[index] for index in near if 0 <= index < len(lines) and re.search(r"\w", lines[index]))
