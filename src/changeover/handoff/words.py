"""The user's own words, in order, fitted to a room.

When they do not all fit, the middles of long texts and bare nudges go first, then repeats, then whole texts.
A text is kept only after every later one that looks as if it could take it back.
"""

from collections.abc import Iterable
from itertools import chain, islice

from msgspec import Struct

from changeover.handoff import outline
from changeover.handoff.abridging import abridged_prose
from changeover.handoff.cues import Subjects, is_go_on, is_preference, is_rule, shape
from changeover.handoff.facts import Facts, Request
from changeover.handoff.quoting import CUT, line, quoted, redacted, size

_SHORTEST_CUT = 600
_LONGEST_BESIDE_REPEATS = 3000
_QUESTION_BYTES = 240
_FENCE_BYTES = 16
_SCANNED_CHARS = 50_000
_LATEST = 3


class Said(Struct, gc=False):
    label: str
    text: str
    is_open: bool = False
    question: str | None = None
    reaction: str = ""
    """The agent's. Not for showing."""

    def render(self, room: int | None) -> str:
        question = quoted(line(self.question, _QUESTION_BYTES), "agent") if self.question else ""
        return f"{self.label}:\n{question}{quoted(_abridged(self.text, room), 'user')}"

    @property
    def overhead(self) -> int:
        question = min(size(self.question), _QUESTION_BYTES) + _FENCE_BYTES if self.question else 0
        return len(self.label) + question + _FENCE_BYTES

    @property
    def ends(self) -> str:
        """Where the user's own sentences stand, around a paste. Not for showing."""
        text, chars = self.text, _LONGEST_BESIDE_REPEATS
        return text if len(text) <= 2 * chars else f"{text[:chars]}\n{text[-chars:]}"

    @property
    def is_nudge(self) -> bool:
        return not self.question and is_go_on(self.text)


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
            reaction = request.turns[0].reaction if request.turns else ""
            said.append(Said(label, request.text, is_open, reaction=reaction))
        for aside in request.asides:
            kind = outline.ANSWER if aside.kind == "answer" else outline.QUEUED
            said.append(Said(f"{kind} {request.number}", aside.text, question=aside.question))
    return said


def _state(request: Request, is_open: bool) -> str:
    return outline.OPEN if is_open else outline.STATES.get(request.outcome or "", outline.UNFINISHED)


def whole_words(said: list[Said], room: int) -> Words | None:
    if sum(len(entry.text) + len(entry.label) for entry in said) > room:
        return None
    whole = "".join(entry.render(None) for entry in said)
    return Words(whole) if size(whole) <= room else None


def fit_words(said: list[Said], room: int) -> Words:
    return whole_words(said, room) or _Choice(said, room).best()


class _Choice:
    def __init__(self, said: list[Said], room: int) -> None:
        self._said, self._room = said, room
        self._sizes = [size(entry.text) for entry in said]
        self._overheads = [entry.overhead for entry in said]
        self._kept: dict[int, str] = {}
        self._longest = _SHORTEST_CUT

    def best(self) -> Words:
        said = self._said
        self._keep_open_request()
        everything = range(len(said) - 1, -1, -1)
        meant = [index for index in everything if not said[index].is_nudge]
        keys = {(said[i].question, shape(said[i].text)): i for i in reversed(meant)}
        distinct = sorted(keys.values(), reverse=True)
        shortest = min(_SHORTEST_CUT, max(self._room // 4, 100))
        self._longest = self._level(meant)
        if self._longest < shortest:
            level = self._level(distinct)
            self._longest = min(max(level, shortest), _LONGEST_BESIDE_REPEATS)
            if level < shortest:
                self._keep_rules(distinct)
        self._keep_each([index] for index in (*distinct, *meant, *everything))
        texts = [text for _, text in sorted(self._kept.items())]
        return Words("".join(texts), len(said) - len(texts), any(CUT in text for text in texts))

    def _keep_open_request(self) -> None:
        for index, entry in enumerate(self._said):
            if entry.is_open:
                others = sum(self._sizes) + sum(self._overheads) - self._sizes[index] - entry.overhead
                self._longest = max(self._room - others, self._room * 2 // 3) - entry.overhead
                while self._longest > 20 and not self._keep([index]):
                    self._longest = self._longest * 3 // 4

    def _level(self, indexes: list[int]) -> int:
        """The size to which the longer of these texts must be cut for all of them to fit."""
        waiting = [index for index in indexes if index not in self._kept]
        room = self._room - sum([self._overheads[index] for index in waiting])
        for done, current in enumerate(sorted([self._sizes[index] for index in waiting])):
            if current * (len(waiting) - done) > room:
                return room // (len(waiting) - done)
            room -= current
        return self._room

    def _keep_rules(self, newest_first: list[int]) -> None:
        """Each kind goes newest first, so that a rule finds its reversal already kept."""
        texts = {index: self._said[index].ends for index in newest_first}
        subjects = Subjects({index: text[:_SHORTEST_CUT] for index, text in texts.items()})
        subjects.add_replies({index: self._said[index].reaction for index in newest_first})
        found = (index for index in newest_first if self._said[index].question or is_rule(texts[index]))
        latest_rule = [*islice(found, 1)]
        rules = chain(latest_rule, found)
        # The first text is the task. With no rule in sight, the user may write in another language.
        task = newest_first[-1:] if latest_rule else []
        plain_task = [index for index in task if not is_preference(texts[index])]
        particular = sorted(subjects.particular, reverse=True)
        preferences = (index for index in particular if is_preference(texts[index]))
        for indexes in (rules, newest_first[:_LATEST], plain_task, preferences, task, particular):
            if not self._keep_each(map(subjects.with_sequels, indexes)):
                return

    def _keep_each(self, groups: Iterable[list[int]]) -> bool:
        """Stops at the first that does not fit."""
        return all(map(self._keep, groups))

    def _keep(self, newest_first: list[int]) -> bool:
        for index in newest_first:
            if index not in self._kept:
                text = self._said[index].render(self._longest)
                if size(text) > self._room:
                    return False
                self._kept[index] = text
                self._room -= size(text)
        return True


def _abridged(raw: str, room: int | None) -> str:
    text = redacted(raw, room and max(room, _SCANNED_CHARS))
    return text if room is None else abridged_prose(text, room)
