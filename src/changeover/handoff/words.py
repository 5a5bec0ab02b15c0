"""The user's own words, as pieces of a handoff.

When they do not all fit, the open requests, the first request and the latest messages stay, and then the
shortest. Long ones lose their middles before any message is left out. Repeats and bare nudges go first.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from changeover.handoff import outline
from changeover.handoff.abridging import abridged_prose, reads_as_rule
from changeover.handoff.budget import Claim, Piece, Place
from changeover.handoff.quoting import line, redacted, size
from changeover.handoff.requests import Request, is_nudge
from changeover.handoff.turns import SEARCHED_CHARS

CONVERSATION = 1
"""The section of the conversation. A request's place is `(CONVERSATION, request index)`.

What happened during it adds the turn's index, the step's position, and a rank among the things at that
position: 0 for a plan, summary or attachment, 1 for the user's words, and 2 for the step itself.
"""

# The words may take nearly all the room if they then fit whole. If they cannot, they leave room for the work.
_SHARE_IF_WHOLE, _SHARE_OF_FLOOD = 0.9, 0.55
_SHORT_BYTES = 600
# A message this short is shown whole or not at all, since half of a sentence can say the opposite.
_FEWEST_BYTES = 240
_QUESTION_BYTES = 300
_LABEL_BYTES = 36
_LATEST = 3
# Only this many of the latest messages, and of the shortest, are compared. Hardly more can be shown.
_CANDIDATES = 600
# Messages that share a word are on one subject, if no more than this many have the word.
_SUBJECT_MESSAGES = 3


class Message(Struct, gc=False):
    """Something that the user said: a request, a message added to one, or an answer to a question."""

    request: Request
    text: str
    place: Place
    kind: str = "typed"
    question: str | None = None

    @property
    def is_open(self) -> bool:
        return self.request.is_open and self.kind != "answer"

    @property
    def label(self) -> str:
        if self.kind == "typed":
            return f"{outline.REQUEST} {self.request.number} ({self.request.state})"
        return f"{outline.ANSWER if self.kind == 'answer' else outline.QUEUED} {self.request.number}"

    def piece(self, room: int) -> Piece:
        text = redacted(self.text, max(room, SEARCHED_CHARS))
        may_be_cut = self.is_open or len(text) > _FEWEST_BYTES
        return Piece(self.place, "user", text, self.label, abridged_prose if may_be_cut else None)

    def question_piece(self) -> Piece:
        """The agent's question, placed just before this answer. It is empty for any other message."""
        text = line(self.question, _QUESTION_BYTES) if self.question else ""
        return Piece((*self.place[:-1], 0), "question", text)


def messages_in(requests: list[Request]) -> list[Message]:
    """List all that the user said, oldest first."""
    messages = []
    for request in requests:
        if request.text:
            messages.append(Message(request, request.text, (CONVERSATION, request.index)))
        for index, turn in enumerate(request.turns):
            for order, (at, aside) in enumerate(turn.asides) if turn.landmarks else ():
                place = (CONVERSATION, request.index, index, at, 1, order, 1)
                messages.append(Message(request, aside.text, place, aside.kind, aside.question))
    return messages


def words_claim(messages: list[Message], room: int, following: Collection[str] = ()) -> Claim:
    """Make the claim for the user's words. Those `following` the handoff are only pointed at."""
    sent = [m for m in messages if m.is_open and m.text in following] if following else []
    pointers = [Piece(m.place, "", outline.FOLLOWS, m.label, None) for m in sent]
    quoted = [m for m in messages if not (m.is_open and m.text in following)] if sent else messages
    if len(quoted) * _LABEL_BYTES < room:
        needed = sum(
            size(m.text) + min(len(m.question or ""), _QUESTION_BYTES) + _LABEL_BYTES for m in quoted
        )
        if needed < room * _SHARE_IF_WHOLE:
            return Claim("the user's words", _SHARE_IF_WHOLE, chain(pointers, _whole(quoted, room)))
    return Claim("the user's words", _SHARE_OF_FLOOD, chain(pointers, _chosen(quoted, room)))


def _whole(messages: list[Message], room: int) -> Iterator[Piece]:
    """Offer every message in full: the open ones first, and otherwise the newest first."""
    opened = [message for message in reversed(messages) if message.is_open]
    for message in chain(opened, (message for message in reversed(messages) if not message.is_open)):
        yield message.piece(room)
        yield message.question_piece()


def _chosen(messages: list[Message], room: int) -> Iterator[Piece]:
    """Offer messages that cannot all fit: the best in short form, then those in full, then the rest."""
    opened = [message for message in reversed(messages) if message.is_open]
    first = next((message for message in messages if not is_nudge(message.text)), None)
    offered, shortened = set(), []
    for message in chain(opened, _by_worth(messages, first)):
        if message.place in offered:
            continue
        offered.add(message.place)
        if message.is_open:
            longest = room // 3 // len(opened)
        else:
            longest = room // 5 if message is first else min(_SHORT_BYTES, room // 8)
        piece = message.piece(room)
        if piece.shorten and size(piece.text) > max(longest, _FEWEST_BYTES):
            shortened.append((not message.is_open, size(piece.text), piece))
            piece = replace(piece, text=abridged_prose(piece.text, max(longest, _FEWEST_BYTES)))
        yield piece
        yield message.question_piece()
    yield from (piece for *_, piece in sorted(shortened, key=lambda entry: entry[:2]))
    yield from _whole([message for message in messages if message.place not in offered], room)


def _by_worth(messages: list[Message], first: Message | None) -> Iterator[Message]:
    """Rank all but repeats and nudges. A later message on the same subject goes first, as it may overrule."""
    distinct = {(m.question, m.text) if m.question else m.text: m for m in messages}
    latest = sorted(distinct.values(), key=lambda message: message.place)[-_CANDIDATES:]
    shortest = sorted(distinct.values(), key=lambda message: len(message.text))[:_CANDIDATES]
    by_place = {m.place: m for m in (*latest, *shortest) if m.question or not is_nudge(m.text)}
    candidates = sorted(by_place.values(), key=lambda message: message.place, reverse=True)
    follow_ups = _follow_ups(candidates)
    if first:
        yield from (first, *follow_ups[first.place])
    for message in (*candidates[:_LATEST], *sorted(candidates, key=_cost)):
        yield from (*follow_ups[message.place], message)


def _cost(message: Message) -> float:
    """The length to rank a message by. An answer or a rule counts half, so that it is kept sooner."""
    length = min(len(message.text), _SHORT_BYTES)
    return length / 2 if message.question or reads_as_rule(message.text[:_SHORT_BYTES]) else length


def _follow_ups(newest_first: list[Message]) -> dict[Place, list[Message]]:
    """For each message, the later ones with which it shares a rare word."""
    holders = defaultdict(list)
    for message in newest_first:
        for word in dict.fromkeys(re.findall(r"[^\W\d]{4,}", message.text[:_SHORT_BYTES].lower())):
            holders[word].append(message)
    follow_ups: dict[Place, list[Message]] = defaultdict(list)
    for messages in holders.values():
        if len(messages) <= _SUBJECT_MESSAGES:
            for index, message in enumerate(messages):
                follow_ups[message.place] += messages[:index]
    return follow_ups
