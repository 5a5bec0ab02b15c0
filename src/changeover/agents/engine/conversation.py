"""Turns what an agent's reader finds in its records into neutral events.

A reader is one function, which is given each record in turn with a `Conversation`, and says what the record
holds: a prompt, a reply, the start or the end of a call. The conversation does the rest. It joins results to
their calls, classifies the calls, finds those that were cut off, closes turns and counts unreadable records.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import TypeVar

from msgspec import Struct

from changeover.agents.engine.tools import UNLISTED_TOOL, Arguments, Tool, resolve
from changeover.core.events import (
    Call,
    CallKind,
    Deferred,
    Edit,
    EditAction,
    Event,
    Folder,
    Outcome,
    Plan,
    Prompt,
    Reply,
    Skipped,
    TurnEnd,
)
from changeover.fastpath.values import objects_in, text
from changeover.system.stored import Json

Record = TypeVar("Record")

ANSWERED, INTERRUPTED = TurnEnd("answered"), TurnEnd("interrupted")
# Events are handed on in batches, because resuming a generator for each costs as much as reading it.
# The batches are small, because their events keep blocks of the file in memory.
_BATCH_EVENTS = 16
# No agent has this many calls under way. The limit bounds memory when a transcript lacks results.
_OPEN_CALLS_LIMIT = 128


class OpenCall(Struct, gc=False):
    """A call that has no result yet."""

    name: str
    tool: Tool
    arguments: Arguments


class Conversation:
    def __init__(self, tools: Mapping[str, Tool], folder: str | None = None) -> None:
        self.events: list[Event] = []
        """Those not yet handed on. The last always stays, so that a reader can still take it back."""
        self.add = self.events.append
        self.open_calls: dict[object, OpenCall] = {}
        self.background_calls: dict[object, OpenCall] = {}
        self.folder: str | None = None
        self.likely_end: TurnEnd | None = None
        """How the turn ended if nothing more happens in it. It is for agents that do not always say."""
        self.skipped = 0
        self._tools = tools
        self.work_in(folder)

    def read(
        self,
        records: Iterable[Record | None],
        read_record: Callable[[Record, "Conversation"], None],
        at_end: Callable[[], None] | None = None,
    ) -> Iterator[Event]:
        """Yield the events of `records`, among which None stands for a damaged one.

        `at_end` is called after the last record, for a reader that has held something back.
        """
        return chain.from_iterable(self._batches(records, read_record, at_end))

    def _batches(
        self,
        records: Iterable[Record | None],
        read_record: Callable[[Record, "Conversation"], None],
        at_end: Callable[[], None] | None,
    ) -> Iterator[list[Event]]:
        events = self.events
        for record in records:
            if record is None:
                self.skipped += 1
                continue
            read_record(record, self)
            if len(events) > _BATCH_EVENTS:
                yield events[:-1]
                del events[:-1]
        if at_end:
            at_end()
        self.leave_turn()
        # A subagent ends with its session, but a command such as a server may well run on.
        self.cut_off_background("subagent")
        if self.skipped:
            events.append(Skipped(self.skipped))
        yield events

    def work_in(self, folder: str | None) -> None:
        if folder and folder != self.folder:
            self.folder = folder
            self.add(Folder(folder))

    def begin_turn(self, prompt: str, at: float | None = None) -> None:
        self.leave_turn()
        self.add(Prompt(prompt, at))

    def reply(self, words: str, at: float | None = None) -> None:
        if words := words.strip():
            self.add(Reply(words, at))

    def end_turn(self, end: TurnEnd | None) -> None:
        """Close the turn, and cut off its open calls. With None, it is left unfinished."""
        while self.open_calls:
            self.end_call(next(iter(self.open_calls)), "cut_off")
        if end:
            self.add(end)
        self.likely_end = None

    def leave_turn(self) -> None:
        """Close a turn whose end no record may have marked."""
        if self.open_calls or self.likely_end:
            self.end_turn(self.likely_end)

    def begin_call(self, call_id: object, name: str, arguments: Arguments) -> None:
        if len(self.open_calls) >= _OPEN_CALLS_LIMIT:
            self.end_call(next(iter(self.open_calls)), "cut_off")
        self.open_calls[call_id] = OpenCall(name, self._tools.get(name, UNLISTED_TOOL), arguments)
        self.likely_end = None

    def end_call(
        self,
        call_id: object,
        outcome: Outcome = "ok",
        output: str | Deferred = "",
        exit_code: int | None = None,
        edits: EditAction | Iterable[Edit] = "edited",
    ) -> None:
        """Tell an open call, and the edits, todos or plan that came of it. An unknown id is passed over.

        `edits` is what an editing tool did to the file that is its subject, or else a list of all its edits.
        """
        call = self.open_calls.pop(call_id, None)
        if call is None:
            return
        tool = call.tool
        subject = tool.subject_of(call.arguments)
        job = _job_of(call) if tool.job else ""
        self.add(Call(call.name, tool.kind, subject, outcome, exit_code, output, False, job))
        if tool.kind == "edit" and outcome in ("ok", "unknown"):
            if not isinstance(edits, str):
                self.events.extend(edits)
            elif subject:
                self.add(Edit(resolve(subject, self.folder), edits))
        elif tool.kind == "plan":
            if plan := text(call.arguments.get(tool.plan)):
                self.add(Plan(plan, approved=outcome == "ok"))
            elif outcome not in ("failed", "declined") and (todos := tool.todos_in(call.arguments)):
                self.add(todos)

    def move_to_background(self, call_id: object, handle: object) -> None:
        """Tell an open call as running. `handle` is the name by which later records refer to it."""
        if call := self.open_calls.pop(call_id, None):
            if len(self.background_calls) >= _OPEN_CALLS_LIMIT:
                del self.background_calls[next(iter(self.background_calls))]
            self.background_calls[handle] = call
            self._tell_background(call, "running")

    def end_background(
        self, handle: object, outcome: Outcome, output: str | Deferred = "", exit_code: int | None = None
    ) -> None:
        if call := self.background_calls.pop(handle, None):
            self._tell_background(call, outcome, output, exit_code)

    def cut_off_background(self, kind: CallKind) -> None:
        for handle, call in list(self.background_calls.items()):
            if call.tool.kind == kind:
                self.end_background(handle, "cut_off")

    def _tell_background(
        self, call: OpenCall, outcome: Outcome, output: str | Deferred = "", exit_code: int | None = None
    ) -> None:
        subject = call.tool.subject_of(call.arguments)
        self.add(Call(call.name, call.tool.kind, subject, outcome, exit_code, output, True, _job_of(call)))


def _job_of(call: OpenCall) -> str:
    return text(call.arguments.get(call.tool.job)) or ""


def blocks_in(content: object, kind: str) -> list[Json]:
    """Return a message's blocks whose `type` is `kind`. A string counts as one block of text."""
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else objects_in(content)
    return [block for block in blocks if block.get("type") == kind]


def words_in(content: object, separator: str = "\n") -> str:
    """Return the text of a message, without its reasoning, images and tool calls."""
    return separator.join(filter(None, (text(block.get("text")) for block in blocks_in(content, "text"))))
