"""Shares a handoff's room among the claims on it. All text here is redacted, and sizes are UTF-8 bytes.

A claim offers pieces, the most valuable first. It is an iterator, so that only what is shown gets redacted.
Each piece has a place in the handoff, and a longer piece for the same place replaces a shorter one.
"""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from changeover.handoff.quoting import quoted, size, without_middle, wrapped

Place = tuple[int, ...]
Shorten = Callable[[str, int], str]

_SHORTEST_CUT = 60
# Each claim first gets its share, so that a long one starves none, and then up to this many times as much.
_SECOND_HELPING = 3


class Piece(Struct):
    """One quote. `label` is ours, and stands outside it."""

    place: Place
    voice: str
    text: str
    label: str = ""
    shorten: Shorten | None = without_middle
    """None if it is shown whole or not at all."""

    def quote(self) -> str:
        label = f"{self.label}:\n" if self.label else ""
        return label + quoted(wrapped(self.text), self.voice) if self.voice else label + self.text

    def cut_to(self, room: int) -> "Piece | None":
        """As much of it as fits in `room` once it is quoted."""
        inner = room - (size(self.quote()) - size(self.text))
        while self.shorten and inner >= _SHORTEST_CUT and (text := self.shorten(self.text, inner)):
            piece = Piece(self.place, self.voice, text, self.label)
            if (excess := size(piece.quote()) - room) <= 0:
                return piece
            inner -= excess
        return None


class Claim:
    def __init__(self, title: str, share: float, pieces: Iterable[Piece]) -> None:
        """`title` names it to the reader if some of it is left out. Leave it empty if that goes unsaid."""
        self.title, self.share = title, share
        self.taken = 0
        self.is_met = False
        self._pieces: Iterator[Piece] = iter(pieces)
        self._waiting: Piece | None = None

    def take(self, page: dict[Place, Piece], room: int) -> int:
        """Put pieces on the page until one does not fit whole. Return how much of `room` they took."""
        left = room
        while left > 0 and (piece := self._waiting or next(self._pieces, None)):
            if not piece.text:
                continue
            before = size(page[piece.place].quote()) if piece.place in page else 0
            growth = size(piece.quote()) - before
            self._waiting = piece if growth > left else None
            shown = piece.cut_to(before + left) if self._waiting else piece
            if shown and (growth := size(shown.quote()) - before) > 0:
                page[piece.place] = shown
                left -= growth
            if self._waiting:
                break
        else:
            self.is_met = self.is_met or left > 0
        self.taken += room - left
        return room - left


def share_out(words: Claim, others: list[Claim], room: int) -> dict[Place, Piece]:
    """The user's words take their share of the room, and `others` have shares of what that leaves.

    Whatever remains then goes to each claim in turn, so nothing is cut while there is room.
    """
    page: dict[Place, Piece] = {}
    left = shared = room - words.take(page, int(room * words.share))
    for helping in (1, _SECOND_HELPING):
        for claim in others:
            left -= claim.take(page, min(left, int(shared * claim.share * helping) - claim.taken))
    for claim in (words, *others):
        left -= claim.take(page, left)
    return page
