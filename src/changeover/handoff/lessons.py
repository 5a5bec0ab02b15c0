"""What the agent learned on the way: the commands that failed, and the choices that it made."""

import re
from collections import Counter

from changeover.handoff import outline
from changeover.handoff.budget import Block
from changeover.handoff.cues import FIRM_STEMS, Subjects, error_rank, is_decision, sentences, shape
from changeover.handoff.facts import Attempt, Facts, is_probe
from changeover.handoff.quoting import line, redacted, shortened
from changeover.handoff.turns import DETAIL_CHARS

_DEAD_ENDS = 16
_LATEST_DECISIONS = 6
_FIRM_DECISIONS = 16
_EARLIEST_DECISIONS = 4
_DECISIONS = 28
_REMARK_BYTES = 400
_FEW_LINES = 50


def dead_ends(facts: Facts) -> Block:
    """Best is a failure that the agent drew a conclusion from, and that is unlike the others."""
    shapes = [shape(a.failure.command[:200] + a.failure.conclusion[:200]) for a in facts.attempts]
    counts = Counter(shapes)
    ranks = {}
    for key, index in {key: index for index, key in enumerate(shapes)}.items():
        attempt = facts.attempts[index]
        conclusion = attempt.failure.conclusion
        is_verdict = is_decision(conclusion)
        if attempt is facts.failing and (not conclusion or conclusion in facts.last_words):
            continue
        if is_verdict or _may_teach(attempt):
            from_an_end = min(index, len(shapes) - 1 - index)
            ranks[index] = (not is_verdict, attempt.passed_later, not conclusion, counts[key], from_an_end)
    best = sorted(ranks, key=ranks.__getitem__)[:_DEAD_ENDS]
    entries = [(index, _dead_end(facts.attempts[index])) for index in best]
    label = "Oldest first, each with what the agent said next"
    return Block(label, "log", entries=entries, more=len(ranks) - len(best))


def _may_teach(attempt: Attempt) -> bool:
    failure = attempt.failure
    if attempt.passed_later:
        return bool(failure.conclusion) and not failure.conclusion.startswith(("Let me", "Now "))
    return bool(failure.conclusion or failure.output.strip()) and not is_probe(failure)


def _dead_end(attempt: Attempt) -> str:
    failure = attempt.failure
    lines = [f"$ {line(failure.command, 200)}"]
    if error := error_line(failure.output):
        lines.append(outline.ERROR_PREFIX + error)
    if failure.conclusion:
        lines.append(outline.CONCLUSION_PREFIX + _remark(failure.conclusion, from_start=True))
    if attempt.passed_later:
        lines.append(outline.PASSED_LATER)
    return "\n".join(lines)


def error_line(output: str) -> str:
    """The line of a command's output that best says why it failed."""
    lines = [*filter(re.compile(r"\w\w").search, redacted(output, DETAIL_CHARS).split("\n"))]
    distinct = {shape(text): text for text in lines}.values() if len(lines) > _FEW_LINES else lines
    return shortened(" ".join(max(reversed(distinct), key=error_rank, default="").split()), 240)


def decisions(facts: Facts) -> Block:
    """The latest, firm ones from both ends, then the earliest. Each follows later ones on its subject."""
    last_of_shape = {shape(text[:_REMARK_BYTES]): index for index, text in enumerate(facts.decisions)}
    newest_first = sorted(last_of_shape.values(), reverse=True)
    firm = [index for index in newest_first if is_decision(facts.decisions[index], FIRM_STEMS)]
    from_both_ends = [index for pair in zip(firm, reversed(firm), strict=True) for index in pair]
    wanted = newest_first[:_LATEST_DECISIONS] + from_both_ends[:_FIRM_DECISIONS]
    wanted += newest_first[-_EARLIEST_DECISIONS:]
    subjects = Subjects(
        {index: facts.decisions[index][:_REMARK_BYTES] for index in {*wanted, *newest_first[:200]}}
    )
    chosen = [*dict.fromkeys(index for first in wanted for index in subjects.with_sequels(first))]
    entries = [
        (index, f"- {_remark(facts.decisions[index])}")
        for index in chosen[:_DECISIONS]
        if facts.decisions[index] not in facts.last_words
    ]
    label = "Picked by their wording, oldest first. Later ones outrank them, and so does the user"
    return Block(label, "agent", entries=entries)


def _remark(reply: str, *, from_start: bool = False) -> str:
    """A short reply whole. Of a long one, each sentence that decides, and the reason after it."""
    parts = [
        " ".join(part.split()).removeprefix("- ")
        for part in sentences(redacted(reply, DETAIL_CHARS))
        if part.strip()
    ]
    if sum(map(len, parts)) > _REMARK_BYTES:
        deciding = [index for index, part in enumerate(parts) if is_decision(part)]
        wanted = {*deciding, *(index + 1 for index in deciding), *[0] * from_start}
        parts = [part for index, part in enumerate(parts) if index in wanted or not deciding]
    return shortened(" ".join(parts), _REMARK_BYTES)
