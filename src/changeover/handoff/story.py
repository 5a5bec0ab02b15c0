"""What the agents said and did, as pieces of a handoff that stand in order of time among the user's words."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from changeover.core.events import Call, Mention, Plan, Procedure, Reply, Summary, UserCommand
from changeover.handoff import outline
from changeover.handoff.abridging import abridged_output, abridged_prose
from changeover.handoff.budget import Piece, Place
from changeover.handoff.quoting import excerpt, line, raw_ends, redacted, shortened, size
from changeover.handoff.requests import Request
from changeover.handoff.turns import (
    RESULT_CHARS,
    SEARCHED_CHARS,
    TURNS_WITH_REPLIES,
    Landmark,
    Logged,
    Step,
    Turn,
)
from changeover.handoff.withholding import cleared
from changeover.handoff.words import CONVERSATION
from changeover.memory.denied_files import DeniedFiles

SHORT_BYTES = 400
_LONGER_BYTES = 1500
_LAST_FEW = 4
_ROOM_FOR_INDENTS = 20
_LATEST_DEAD_ENDS, _EARLIEST_DEAD_ENDS = 8, 4
_OUTCOMES = {
    "failed": "FAILED",
    "cut_off": "CUT OFF, with no result",
    "declined": "DECLINED, did not run",
    "running": "went on in the background",
    "unknown": "result not recorded",
}
_PRINTING_A_FILE = ("cat ", "sed -n ", "nl ", "head ", "Get-Content ")
_VERBS = {"command": "$", "read": "read", "edit": "edit", "search": "search", "subagent": "subagent"}


class Story:
    """Tells the agents' remarks and calls. Each method that yields pieces feeds one claim, best first."""

    def __init__(self, requests: list[Request], root: str, denied: DeniedFiles, room: int) -> None:
        self._requests, self._denied, self._room = requests, denied, room
        self._root = os.path.join(root, "")
        self._recent = requests[-TURNS_WITH_REPLIES:]
        self._current = [request for request in self._recent if request.is_current]
        marked = {r.index: r for r in requests for turn in r.turns if turn.landmarks or turn.dead_ends}
        self._marked = list(_turns(list(marked.values())))
        self._results: dict[int, tuple[str, str]] = {}
        """The redacted line and output of each call that has been told, by its id."""

    def with_room(self, room: int) -> "Story":
        """The same story for another budget. What has been redacted is not redacted again."""
        story = Story(self._requests, self._root, self._denied, room)
        story._results = self._results
        return story

    @property
    def has_lost_steps(self) -> bool:
        """Whether the work under way has more steps than were kept."""
        return any(turn.first_step for _, turn in _turns(self._current))

    def procedures(self) -> Iterator[Piece]:
        """What came with the current requests: the text of skills and commands, files and images."""
        for place, turn in _turns(self._current):
            if turn.images:
                yield Piece(
                    (*place, -1), "", f"The user attached {len(turn.images)} image(s).\n", shorten=None
                )
        seen = set()
        for place, mark in _landmarks(_turns(self._current)):
            if type(mark) is Mention and not self._denied.hides(mark.path):
                yield Piece(place, "attached", line(mark.path, 500), "The user attached this, so read it")
            elif type(mark) is Procedure and mark.text not in seen:
                seen.add(mark.text)
                yield self._procedure(place, mark, "The procedure to follow for this request")

    def log(self) -> Iterator[Piece]:
        """Every step of the current requests, from the end."""
        calls = 0
        for place, step in _steps(self._current):
            if type(step) is Call:
                has_more = calls < _LAST_FEW or step.kind == "subagent"
                calls += step.kind not in ("read", "edit")
                yield self.step(
                    place, step, min(_LONGER_BYTES if has_more else SHORT_BYTES, self._room // 16)
                )
            else:
                yield self.step(place, step, self._room)

    def users_commands(self) -> Iterator[Piece]:
        """What the user ran during or after the last few requests. The next prompt often points at it."""
        for place, mark in _landmarks(_turns(self._recent[-len(self._current) - _LAST_FEW :])):
            if type(mark) is UserCommand:
                doubt = " (whether it succeeded is not recorded)" if mark.call.exit_code is None else ""
                yield replace(self.step(place, mark.call, RESULT_CHARS), label=f"The user ran this{doubt}")

    def reports(self) -> Iterator[Piece]:
        """Subagents' reports in full, since each stands for many calls."""
        for place, step in _steps(self._current):
            if type(step) is Call and step.kind == "subagent":
                yield self.step(place, step, self._room)

    def longer_results(self) -> Iterator[Piece]:
        """A file's text comes last, since the reader has the file, but may not have the other results."""
        calls = [(place, step) for place, step in _steps(self._current) if type(step) is Call]
        for place, call in sorted(calls, key=lambda entry: entry[1].subject.startswith(_PRINTING_A_FILE)):
            yield self.step(place, call, RESULT_CHARS)

    def last_reply(self) -> Iterator[Piece]:
        """The reply that the current requests follow, and may point at."""
        return islice(self._replies(), 1)

    def older_replies(self) -> Iterator[Piece]:
        yield from islice(self._replies(), 1, None)

    def older_remarks(self) -> Iterator[Piece]:
        """What was said on the way in the last few finished requests, and the latest procedure among them."""
        finished = [request for request in self._recent if not request.is_current]
        for place, mark in _landmarks(_turns(finished[-3:])):
            if type(mark) is Procedure:
                yield self._procedure(place, mark, "The procedure that was given for this request")
                break
        for place, step in _steps(finished):
            if type(step) is not Call:
                yield self.step(place, step, self._room)

    def plans(self) -> Iterator[Piece]:
        """The latest plan, and if that was not approved, the latest that was."""
        is_latest = True
        for place, mark in _landmarks(self._marked):
            if type(mark) is Plan and (is_latest or mark.approved):
                label = f"{outline.APPROVED if mark.approved else outline.PROPOSED}, as the plan"
                yield Piece(place, "agent", excerpt(mark.text, self._room), label)
                if mark.approved:
                    return
                is_latest = False

    def summary(self) -> Iterator[Piece]:
        for place, mark in _landmarks(self._marked):
            if type(mark) is Summary:
                yield Piece(place, "agent", excerpt(mark.text, self._room), outline.SUMMARY, abridged_prose)
                return

    def dead_ends(self) -> Iterator[Piece]:
        """Failures from which the agent drew a conclusion: the latest, and then the earliest."""
        found = [
            (place, steps)
            for place, turn in self._marked
            for steps in reversed(turn.dead_ends)
            if _concludes(steps[max(steps)])
        ]
        older = found[_LATEST_DEAD_ENDS:]
        for place, steps in found[:_LATEST_DEAD_ENDS] + older[: -_EARLIEST_DEAD_ENDS - 1 : -1]:
            for position, step in steps.items():
                yield self.step((*place, position, 2), step, SHORT_BYTES)

    def step(self, place: Place, step: Step, room: int) -> Piece:
        """Make the piece for a remark, cut to `room`, or for a call with that much of its result."""
        if not isinstance(step, Call):
            return Piece(place, "log" if type(step) is Logged else "agent", excerpt(step.text, room))
        if id(step) not in self._results:
            self._results[id(step)] = self.redacted_call(step)
        subject, output = self._results[id(step)]
        subject = abridged_output(subject, max(room, SHORT_BYTES)).replace("\n", "\n> ")
        notes = [_OUTCOMES[step.outcome]] if step.outcome in _OUTCOMES else []
        if step.exit_code:
            notes.append(f"exit {step.exit_code}")
        if step.is_background and step.outcome == "ok":
            notes.append("finished in the background")
        text = f"{_VERBS.get(step.kind) or line(step.tool, 80)} {subject}".rstrip()
        text += f"  [{', '.join(notes)}]" if notes else ""
        if size(output) > room:
            output = (abridged_prose if step.kind == "subagent" else abridged_output)(output, room)
        if output:  # The indent keeps it from passing for a call.
            text += "\n  " + output.replace("\n", "\n  ")
        return Piece(place, "log", text, shorten=_abridged_call)

    def redacted_call(self, call: Call) -> tuple[str, str]:
        """What may be shown of a call's subject and of its output."""
        chars = SEARCHED_CHARS if call.outcome == "failed" or call.kind == "subagent" else RESULT_CHARS
        is_silent = call.outcome != "failed" and call.kind in ("read", "edit")
        call = cleared(call, "" if is_silent else raw_ends(call.output, chars), self._denied)
        subject = redacted(call.subject, RESULT_CHARS).strip()
        output = redacted(call.output).strip("\n").rstrip() if call.output else ""
        if call.kind == "command":
            return subject, output or ("(no output)" if call.outcome == "ok" else "")
        # A command stays as it ran. Other calls name paths in their subject, and one on each line of output.
        return self._relative(subject, after=" "), self._relative(output, after="\n")

    def _relative(self, text: str, after: str) -> str:
        """Drop the project's folder from each path that starts the text or follows `after`.

        Anywhere else the same characters are part of something longer, as `/app/` is in `src/app/page.tsx`.
        """
        return text if self._root == os.sep else (after + text).replace(after + self._root, after)[1:]

    def _procedure(self, place: Place, procedure: Procedure, label: str) -> Piece:
        name = f"{line(procedure.name, 100)}\n" if procedure.name else ""
        return Piece(place, "procedure", name + excerpt(procedure.text, self._room), label)

    def _replies(self) -> Iterator[Piece]:
        """The reply that ended each earlier request, newest first."""
        for request in reversed(self._recent):
            spoken = ((place, turn) for place, turn in _turns([request]) if turn.reply)
            for place, turn in () if request.is_current else islice(spoken, 1):
                assert turn.reply
                yield self.step((*place, turn.reply_position, 2), turn.reply, self._room)


def _turns(requests: list[Request]) -> Iterator[tuple[Place, Turn]]:
    """Yield each turn with its place, newest first. `_steps` and `_landmarks` keep the same order."""
    for request in reversed(requests):
        for index in reversed(range(len(request.turns))):
            yield (CONVERSATION, request.index, index), request.turns[index]


def _steps(requests: list[Request]) -> Iterator[tuple[Place, Step]]:
    for place, turn in _turns(requests):
        for index in reversed(range(len(turn.steps))):
            yield (*place, turn.first_step + index, 2), turn.steps[index]


def _landmarks(marked: Iterable[tuple[Place, Turn]]) -> Iterator[tuple[Place, Landmark]]:
    for place, turn in marked:
        for order, (position, mark) in reversed([*enumerate(turn.landmarks)]):
            yield (*place, position, 0, order), mark


def _abridged_call(text: str, room: int) -> str:
    """Shorten a call's entry, and indent any line that the cut left bare, lest it pass for a call."""
    indented = re.sub(r"\n(?!  |> )", "\n  ", abridged_output(text, room - _ROOM_FOR_INDENTS))
    return shortened(indented, room)


def _concludes(remark: Step) -> bool:
    """Whether a remark says more than what the agent will do next."""
    return type(remark) is Reply and not remark.text.startswith(("Let me", "Now ", "I'll "))
