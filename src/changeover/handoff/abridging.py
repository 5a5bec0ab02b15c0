"""Shortens a long, redacted text to its two ends and whatever stands out between them."""

import re
from collections import Counter
from collections.abc import Callable

from changeover.handoff.quoting import CUT, head_of, shortened, size, tail_of, without_middle

# Words with which a rule is set or taken back. They only help to choose when room is short.
_RULE_WORDS = ("never", "always", "must", "do not", "don't", "don’t", "dont", "actually", "instead")
_RULE = rf"\b(?:{'|'.join(_RULE_WORDS)})\b"
# Line breaks, or the spaces after a sentence. The dot of a numbered item ends none.
_SENTENCE_GAP = r"[ \t\n](?:(?<=\n)\n*|(?<=\D[.!?].)[ \t]*)"
_ERROR = r"Error\b|Exception\b|\b(?:error|ERROR|fatal|FATAL|panic|panicked)[:\[ ]|ERR!|FAIL|^E  |[✗✕✖]"
_ERROR_STEMS = ("rror", "xception", "ERR", "fatal", "FA", "panic", "E  ", "✗", "✕", "✖")
_JOINT = f"\n{CUT}\n"
_LINE_BYTES = 300
_LONGEST_LINE_BYTES = 600
_SEVERAL_LINES = 4


def abridged_prose(text: str, room: int) -> str:
    """Shorten prose, keeping sentences that read as rules and the odd lines out in a pasted log."""
    return _abridged(text, room, _telling_sentences)


def abridged_output(text: str, room: int) -> str:
    """Shorten output, keeping the lines that name an error. Huge lines are cut first, to leave room."""
    if size(text) > room and text.count("\n") >= _SEVERAL_LINES:
        text = "\n".join(shortened(line, _LONGEST_LINE_BYTES) for line in text.split("\n"))
    return _abridged(text, room, _error_lines)


def first_lines(text: str, room: int) -> str:
    """Keep the first entries of a list, and count the others."""
    lines = text.split("\n")
    left = room - len(f"({len(lines)} more)")
    for count, line in enumerate(lines):
        if (left := left - size(line) - 1) < 0:
            return "\n".join([*lines[:count], f"({len(lines) - count} more)"]) if count else ""
    return text


def _abridged(text: str, room: int, choose: Callable[[str], list[str]]) -> str:
    """Keep both ends of the text and, between them, as many as fit of the parts that `choose` ranks."""
    if size(text) <= room:
        return text
    end = room // 5
    left = room - 2 * end - size(_JOINT)
    # The middle begins and ends with whole lines, which may overlap the two ends.
    start, stop = len(head_of(text, end)), len(text) - len(tail_of(text, end))
    middle = text[text.rfind("\n", 0, start) + 1 : stop + len(text[stop:].partition("\n")[0])]
    chosen = {}
    for piece in choose(middle):
        shown = shortened(piece, min(_LINE_BYTES, room // 2))
        if left < size(shown + _JOINT):
            break
        left -= size(shown + _JOINT)
        chosen[piece] = shown
    head, tail = head_of(text, end + left // 2), tail_of(text, end + left // 2)
    inside = [chosen[piece] for piece in sorted(chosen, key=middle.find) if piece not in f"{head}\n{tail}"]
    return _JOINT.join([head, *inside, tail]) if inside else without_middle(text, room)


def _telling_sentences(text: str) -> list[str]:
    """List the rules, latest first. If most of the text repeats but for numbers, add what does not."""
    sentences = re.split(_SENTENCE_GAP, text)
    shapes = [sentence.encode("utf-8", "replace").translate(None, b"0123456789") for sentence in sentences]
    counts = Counter(shapes)
    single = [s for s, shape in zip(sentences, shapes, strict=True) if counts[shape] == 1 and s.strip()]
    rules = [sentence for sentence in reversed(single) if reads_as_rule(sentence)]
    return list(dict.fromkeys(rules + single if len(single) < len(sentences) / 4 else rules))


def reads_as_rule(text: str) -> bool:
    lower = text.lower()
    return any(map(lower.__contains__, _RULE_WORDS)) and re.search(_RULE, lower) is not None


def _error_lines(text: str) -> list[str]:
    stems = [stem for stem in _ERROR_STEMS if stem in text]
    if not stems:
        return []
    suspects = (line for line in dict.fromkeys(text.split("\n")) if any(map(line.__contains__, stems)))
    lines = list(filter(is_error, suspects))
    # A build's first error causes the rest, and a traceback's last line names it, so take from both ends.
    return list(dict.fromkeys(line for pair in zip(reversed(lines), lines, strict=True) for line in pair))


def is_error(line: str) -> bool:
    """Whether a line of output names an error, and is not a passing test with "Error" in its name."""
    if "PASS" in line and re.search(r"\bPASS(?:ED)?\b", line):
        return False
    return re.search(_ERROR, line[:_LINE_BYTES]) is not None
