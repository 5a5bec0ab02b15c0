"""The user's own words, in order, fitted to a room.

When they do not all fit, the middles of long texts and bare nudges go first, and then whole texts. A text is
kept only together with every later one that might take it back.
"""

import re
from collections import Counter

from msgspec import Struct

from changeover.handoff import outline
from changeover.handoff.cues import is_directive, is_go_on, sentences, shape
from changeover.handoff.facts import Facts, Request
from changeover.handoff.quoting import CUT, excerpt, head_of, quoted, redacted, size, tail_of, without_middle

_SHORTEST_CUT = 600
_QUOTE_OVERHEAD = 16
_SCANNED_CHARS = 20_000
_LATEST = 3
# A word is a subject, rather than a way of speaking, if no more texts than this have it.
_SUBJECT_TEXTS = 4


class Said(Struct, gc=False):
    label: str
    text: str
    is_open: bool
    question: str | None = None

    def render(self, room: int | None) -> str:
        question = quoted(excerpt(self.question, 300), "agent") if self.question else ""
        return f"{self.label}:\n{question}{quoted(_abridged(self.text, room), 'user')}"

    @property
    def overhead(self) -> int:
        return (
            len(self.label) + _QUOTE_OVERHEAD + (min(size(self.question), 300) + 16 if self.question else 0)
        )


class Words(Struct):
    text: str
    dropped: int = 0
    is_abridged: bool = False


def everything_said(facts: Facts, *, with_open: bool = True) -> list[Said]:
    said = []
    for request in facts.requests:
        is_open = request is facts.open_request
        if request.text is not None and (with_open or not is_open):
            label = f"{outline.REQUEST} {request.number} ({_state(request, is_open)})"
            said.append(Said(label, request.text, is_open))
        for aside in request.asides:
            kind = outline.ANSWER if aside.kind == "answer" else outline.QUEUED
            said.append(Said(f"{kind} {request.number}", aside.text, False, aside.question))
    return said


def _state(request: Request, is_open: bool) -> str:
    return outline.OPEN if is_open else outline.STATES.get(request.outcome or "", outline.UNFINISHED)


def fit_words(said: list[Said], room: int) -> Words:
    if sum(len(entry.text) + len(entry.label) for entry in said) <= room:
        whole = "".join(entry.render(None) for entry in said)
        if size(whole) <= room:
            return Words(whole)
    distinct = sorted({shape(entry.text): index for index, entry in enumerate(said)}.values())
    distinct = [index for index in distinct if not is_go_on(said[index].text)]
    choice = _Choice(said, room, distinct)
    choice.keep_the_best()
    kept = sorted(choice.kept.items())
    return Words(
        "".join(text for _, text in kept), len(said) - len(kept), any(CUT in text for _, text in kept)
    )


class _Choice:
    def __init__(self, said: list[Said], room: int, distinct: list[int]) -> None:
        """`distinct` indexes the last text of each shape, without the nudges."""
        self.kept: dict[int, str] = {}
        self._said, self._room, self._distinct = said, room, distinct
        self._directives = {index for index in distinct if is_directive(said[index].text[:_SCANNED_CHARS])}
        self._longest = _SHORTEST_CUT

    def keep_the_best(self) -> None:
        said, newest_first = self._said, range(len(self._said) - 1, -1, -1)
        self._keep_open_request()
        others = [entry for i, entry in enumerate(said) if i not in self.kept and not is_go_on(entry.text)]
        level = _water_level(
            [size(entry.text) for entry in others], self._room - sum(e.overhead for e in others)
        )
        self._longest = max(level, min(_SHORTEST_CUT, max(self._room // 4, 100)))
        if level < self._longest:
            self._keep_rules()
        for with_nudges in (False, True):
            for index in newest_first:
                if (with_nudges or not is_go_on(said[index].text)) and not self._keep([index]):
                    return

    def _keep_open_request(self) -> None:
        for index, entry in enumerate(self._said):
            if entry.is_open:
                others = sum(size(e.text) + e.overhead for e in self._said if e is not entry)
                room = max(self._room - others, self._room * 2 // 3) - entry.overhead
                while room > 20 and not self._keep([index], room):
                    room = room * 3 // 4

    def _keep_rules(self) -> None:
        """Newest first, so that a rule finds its reversal already kept. The first text is the task."""
        subjects = self._subjects()
        for index in [*sorted(self._directives, reverse=True), *self._distinct[-_LATEST:][::-1], 0]:
            group, shared = [index], set(subjects.get(index, ()))
            for later in subjects if index not in self.kept else ():
                if later > index and not shared.isdisjoint(subjects[later]):
                    group.append(later)
                    shared |= subjects[later]
            if not self._keep(group):
                return

    def _subjects(self) -> dict[int, set[str]]:
        texts = {i: self._said[i].text[:_SHORTEST_CUT].lower() for i in sorted({0, *self._distinct})}
        words = {index: set(re.findall(r"[^\W\d]{4,}", text)) for index, text in texts.items()}
        counts = Counter(word for found in words.values() for word in found)
        rare = {word for word, count in counts.items() if 1 < count <= _SUBJECT_TEXTS}
        return {index: shared for index, found in words.items() if (shared := found & rare)}

    def _keep(self, group: list[int], longest: int | None = None) -> bool:
        """All of `group`, or none."""
        texts, room = {}, self._room
        for index in group:
            if index not in self.kept:
                texts[index] = self._said[index].render(longest or self._longest)
                if (room := room - size(texts[index])) < 0:
                    return False
        self.kept |= texts
        self._room = room
        return True


def _water_level(sizes: list[int], room: int) -> int:
    """The largest size to which the longer ones must be cut for all to fit."""
    for done, current in enumerate(sorted(sizes)):
        if current * (len(sizes) - done) > room:
            return room // (len(sizes) - done)
        room -= current
    return room + max(sizes, default=0)


def _abridged(raw: str, room: int | None) -> str:
    """Both ends, and from between them the last sentences that may set a rule or take one back."""
    text = redacted(raw, room and max(room, _SCANNED_CHARS))
    if room is None or size(text) <= room:
        return text
    head, tail = head_of(text, room // 4), tail_of(text, room // 4)
    rules: list[str] = []
    left = room // 2 - 2 * size(CUT) - 4
    middle = sentences(text[len(head) : len(text) - len(tail)])
    for sentence in reversed({shape(sentence): sentence for sentence in middle}.values()):
        if size(sentence) < 300 and is_directive(sentence):
            if (left := left - size(sentence) - size(CUT) - 2) < 0:
                break
            rules.insert(0, sentence)
    if not rules:
        return without_middle(text, room)
    extra = max(left, 0) // 2
    head, tail = head_of(text, room // 4 + extra), tail_of(text, room // 4 + extra)
    return f"\n{CUT}\n".join([head, *(rule for rule in rules if rule not in head and rule not in tail), tail])
