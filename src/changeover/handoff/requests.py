"""What the user asked for, and which of it is still open. Text is not yet redacted."""

import binascii
import re
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from changeover.core.events import Picture
from changeover.core.tasks import Session
from changeover.handoff import outline
from changeover.handoff.turns import Turn

_NUDGE = (
    r"(?:(?:continue|go on|go ahead|carry on|keep going|proceed|resume|next|try again|retry|please"
    r"|ok|okay|yes|yep|yeah|sure|thanks|y|k)\b\W*)+"
)


class Request(Struct, gc=False):
    """A prompt, with all the turns that worked on it, in any number of sessions."""

    index: int
    """Its place among the task's requests."""
    number: int
    """What the handoff calls it. Work that came before any prompt has 0."""
    text: str | None
    turns: list[Turn]
    outcome: str | None = None
    is_current: bool = False
    """Whether it came after the last request that was answered, so that its steps are told."""
    is_open: bool = False

    @property
    def state(self) -> str:
        return outline.OPEN if self.is_open else outline.STATES.get(self.outcome or "", outline.UNFINISHED)

    @property
    def name(self) -> str:
        return f"request {self.number}" if self.number else "earlier work"

    @property
    def texts(self) -> list[str]:
        """The request, and the messages that the user added while it ran."""
        added = [aside.text for turn in self.turns for _, aside in turn.asides if aside.kind == "queued"]
        return [self.text, *added] if self.text else added


def is_nudge(prompt: str | None) -> bool:
    """Whether a prompt only tells the agent to go on."""
    return (
        prompt is not None and len(prompt) < 30 and re.fullmatch(_NUDGE, prompt.strip().lower()) is not None
    )


def requests_in(turns: list[Turn]) -> list[Request]:
    """Group the turns into requests, and mark those that are current and open."""
    requests: list[Request] = []
    number = 0
    for turn in turns:
        if turn.prompt is not None or not requests:
            number += turn.prompt is not None
            requests.append(Request(len(requests), number, turn.prompt, [turn], turn.outcome))
            continue
        request = requests[-1]
        if request.outcome != "answered" or turn.asides:
            request.outcome = request.outcome if turn.outcome == "unknown" else turn.outcome
        elif turn.launch and not turn.edits and turn.end <= 1 and not turn.goal:
            continue  # An agent took over with nothing to do, and said that it was ready.
        request.turns.append(turn)
    _settle(requests)
    return requests


def _settle(requests: list[Request]) -> None:
    """Open each request since the last answered one, unless the user stopped it and moved on."""
    following: Request | None = None
    for request in reversed(requests):
        if request.outcome != "answered":
            is_resumed = following is not None and is_nudge(following.text)
            if following is None or following.is_current:
                request.is_current = True
                is_withdrawn = request.outcome == "interrupted" and following is not None and not is_resumed
                request.is_open = bool(request.texts) and not is_withdrawn
            elif is_resumed and following.outcome == "answered":
                request.outcome = "answered"
        following = request


def unseen(requests: list[Request], seen: list[Turn]) -> list[Request]:
    """The requests without the turns that a resumed session has `seen`. An open request always stays."""
    known = set(map(id, seen))
    kept = []
    for request in requests:
        turns = [turn for turn in request.turns if id(turn) not in known]
        if turns or request.is_open:
            kept.append(replace(request, turns=turns))
    return kept


def pictures_in(requests: list[Request], reader: Session | None) -> list[Picture]:
    """Decode the images of the open requests, oldest first, but for those that `reader` has seen."""
    pictures = []
    for request in requests:
        turns = [turn for turn in request.turns if turn.images] if request.is_open else []
        # The images of a launch are copies that we attached, which the agent may have scaled.
        originals = [turn for turn in turns if not turn.launch] or turns[-1:]
        unseen = (
            turn for turn in originals if not (reader and turn.session and turn.session.id == reader.id)
        )
        for image in (image for turn in unseen for image in turn.images):
            head, _, encoded = image.url.partition(";base64,")
            if head.startswith("data:image/"):
                with suppress(ValueError):  # A damaged one is passed over.
                    pictures.append(Picture(head.removeprefix("data:"), binascii.a2b_base64(encoded)))
    return [picture for picture in pictures if picture.data]


def standing_goal(turns: list[Turn]) -> str | None:
    """Return the goal that is not yet met, if any.

    Only the session that set a goal can record that it is met, so an answer in another one ends it too.
    """
    answered_in: set[str] = set()
    for turn in reversed(turns):
        if turn.goal:
            return None if answered_in - {turn.session and turn.session.id} else turn.goal.text
        if turn.outcome == "answered" and turn.session:
            answered_in.add(turn.session.id)
    return None
