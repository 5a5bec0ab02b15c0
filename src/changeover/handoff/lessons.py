"""What the agent learned on the way: the commands that failed, and the choices that it made."""

import re
from collections import Counter

from changeover.handoff import outline
from changeover.handoff.budget import Block
from changeover.handoff.cues import is_decision, sentences, shape
from changeover.handoff.facts import Attempt, Facts, is_probe
from changeover.handoff.quoting import line, redacted, shortened
from changeover.handoff.turns import DETAIL_CHARS

_DEAD_ENDS = 16
_DECISIONS = 16
_REMARK_BYTES = 400
_ERROR_WORDS = ("error", "fatal", "exception", "panic", "denied", "not found", "cannot", "fail")


def dead_ends(facts: Facts) -> Block:
    """Best is a failure that the agent drew a conclusion from, and that is unlike the others."""
    shapes = [(shape(a.failure.command[:200]), shape(a.failure.conclusion[:200])) for a in facts.attempts]
    counts = Counter(shapes)
    ranks = {}
    for key, index in {key: index for index, key in enumerate(shapes)}.items():
        attempt = facts.attempts[index]
        is_verdict = is_decision(attempt.failure.conclusion)
        if attempt is facts.failing and (
            not attempt.failure.conclusion or attempt.failure.conclusion in facts.last_words
        ):
            continue
        if is_verdict or not is_probe(attempt.failure):
            from_an_end = min(index, len(shapes) - 1 - index)
            is_bare = not attempt.failure.conclusion
            ranks[index] = (not is_verdict, attempt.passed_later, is_bare, counts[key], from_an_end)
    best = sorted(ranks, key=ranks.__getitem__)[:_DEAD_ENDS]
    entries = [(index, _dead_end(facts.attempts[index])) for index in best]
    return Block(
        "Oldest first, each with what the agent said next", "log", "", entries, len(ranks) - len(best)
    )


def _dead_end(attempt: Attempt) -> str:
    failure = attempt.failure
    lines = [f"$ {line(failure.command, 200)}"]
    if error := error_line(failure.output):
        lines.append(outline.ERROR_PREFIX + error)
    if failure.conclusion:
        lines.append(outline.CONCLUSION_PREFIX + _remark(failure.conclusion, from_start=True))
    if attempt.passed_later:
        lines.append("  (this command succeeded later)")
    return "\n".join(lines)


def error_line(output: str) -> str:
    """The line of a command's output that best says why it failed."""
    lines = [text for text in redacted(output, DETAIL_CHARS).split("\n") if re.search(r"\w\w", text)]
    telling = (text for word in _ERROR_WORDS for text in reversed(lines) if word in text.lower())
    return shortened(" ".join(next(telling, lines[-1] if lines else "").split()), 240)


def decisions(facts: Facts) -> Block:
    """The newest are kept first, since a decision can take back an older one."""
    distinct = {shape(text[:400]): index for index, text in enumerate(facts.decisions)}
    indexes = [
        i for i in sorted(distinct.values(), reverse=True) if facts.decisions[i] not in facts.last_words
    ]
    entries = [(index, f"- {_remark(facts.decisions[index])}") for index in indexes[:_DECISIONS]]
    return Block(
        "Oldest first; the user's words outrank them", "agent", "", entries, len(indexes) - len(entries)
    )


def _remark(reply: str, *, from_start: bool = False) -> str:
    """A short reply whole. Of a long one, each sentence that decides, and the reason after it."""
    parts = [" ".join(part.split()) for part in sentences(redacted(reply, DETAIL_CHARS)) if part.strip()]
    if sum(map(len, parts)) > _REMARK_BYTES:
        deciding = [index for index, part in enumerate(parts) if is_decision(part)]
        wanted = {*deciding, *(index + 1 for index in deciding), *[0] * from_start}
        parts = [part for index, part in enumerate(parts) if index in wanted or not deciding]
    return shortened(" ".join(parts), _REMARK_BYTES)
