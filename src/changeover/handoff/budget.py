"""Shares a handoff's room among the claims on it. All text here is redacted, and sizes are UTF-8 bytes.

A claim offers pieces, the most valuable first. It is an iterator, so that only what is shown gets redacted.
Each piece has a place in the handoff, and a longer piece for the same place replaces a shorter one.
"""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from changeover.handoff.quoting import quoted, size, without_middle, wrapped

Place = tuple[int, ...]
"""Where a piece stands. A handoff shows its pieces sorted by place, whose first number is the section."""
Shorten = Callable[[str, int], str]

_SHORTEST_CUT = 60
# Claude Code 2.1 reads no further than line 2,000 of a file that it is given.
_MAX_LINES = 1900
_HUGE_ROOM = 80_000
# Each claim first gets its share, so that a long one cannot crowd out the others. In a second round it may
# grow to this many times its share.
_SECOND_ROUND_SHARES = 3


class Piece(Struct):
    """One quote. `label` is ours, and stands outside it."""

    place: Place
    voice: str
    """Whose text it is, such as `user` or `log`. It is empty for our own text, which is not fenced."""
    text: str
    label: str = ""
    shorten: Shorten | None = without_middle
    """None if it is shown whole or not at all."""

    def quote(self) -> str:
        label = f"{self.label}:\n" if self.label else ""
        return label + quoted(wrapped(self.text), self.voice) if self.voice else label + self.text


class Page:
    """The pieces that have been chosen, and what each costs."""

    def __init__(self, room: int) -> None:
        self.pieces: dict[Place, Piece] = {}
        self._costs: dict[Place, int] = {}
        # A least cost for each line keeps a handoff within `_MAX_LINES`. A huge budget lifts that limit.
        self._line_bytes = room // _MAX_LINES + 1 if room < _HUGE_ROOM else 0

    def put(self, piece: Piece, room: int) -> tuple[int, bool]:
        """Add as much of the piece as `room` allows. Return how much that took, and whether it is whole."""
        before, cost, shown = self._costs.get(piece.place, 0), self._cost(piece), piece
        allowed = before + room
        while cost > allowed:
            length = min(size(shown.text) * allowed // cost, size(shown.text) - 1)
            text = piece.shorten(piece.text, length) if piece.shorten and length >= _SHORTEST_CUT else ""
            if not text:
                return 0, False
            shown = replace(piece, text=text)
            cost = self._cost(shown)
        if cost > before:
            self.pieces[piece.place], self._costs[piece.place] = shown, cost
        return max(cost - before, 0), shown is piece

    def _cost(self, piece: Piece) -> int:
        quote = piece.quote()
        return max(size(quote), quote.count("\n") * self._line_bytes)


class Claim:
    """One kind of content, such as the plan or the diff, that competes for the handoff's room.

    `share` is the fraction of the room that it is offered first. `title` names it in the notice of what was
    left out, and a claim with no title is left out silently. `is_met` says whether all of it fitted.
    """

    def __init__(self, title: str, share: float, pieces: Iterable[Piece]) -> None:
        self.title, self.share = title, share
        self.taken = 0
        self.is_met = False
        self._pieces: Iterator[Piece] = iter(pieces)
        self._waiting: Piece | None = None

    def take(self, page: Page, room: int) -> int:
        """Put pieces on the page until one does not fit whole. Return how much of `room` they took."""
        taken = 0
        while piece := self._waiting or next(self._pieces, None):
            growth, is_whole = page.put(piece, max(room - taken, 0)) if piece.text else (0, True)
            taken += growth
            self._waiting = None if is_whole else piece
            if not is_whole:
                break
        self.is_met = self._waiting is None
        self.taken += taken
        return taken


def share_out(words: Claim, others: list[Claim], room: int) -> dict[Place, Piece]:
    """Choose the pieces that fit in `room`.

    The user's words take their share first, and `others` have shares of what that leaves. Whatever remains
    then goes to each claim in turn, so nothing is cut while there is room.
    """
    page = Page(room)
    left = shared = room - words.take(page, int(room * words.share))
    for shares in (1, _SECOND_ROUND_SHARES):
        for claim in [claim for claim in others if claim.share]:
            left -= claim.take(page, min(left, int(shared * claim.share * shares) - claim.taken))
    for claim in (words, *others):
        left -= claim.take(page, left)
    return page.pieces
