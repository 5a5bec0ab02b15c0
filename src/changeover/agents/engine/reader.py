"""Gets both the events and the gauge of a JSON Lines transcript from one function that reads a record.

For a handoff, that function is given every record. For the gauge, the refusal and the turn's end, it is given
only the first few and the last few, so the cost does not grow with the session.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any, Generic

from msgspec import Struct, to_builtins
from msgspec.json import Decoder
from msgspec.structs import replace

from changeover.agents.engine.conversation import Conversation, Record
from changeover.agents.engine.failures import classify
from changeover.agents.engine.observations import Failure, FailureKind, Observation
from changeover.agents.engine.sessions import Header
from changeover.agents.engine.tables import Compaction, Condition
from changeover.agents.engine.tools import Arguments, Tool
from changeover.core.events import Event, Prompt, Summary, TurnEnd
from changeover.core.gauge import Gauge, window_override
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.fastpath import gauge
from changeover.fastpath.transcripts import SEARCH_LIMIT_BYTES, first_lines, first_records, last_lines
from changeover.fastpath.values import count, matches, pick, text
from changeover.system.stream import decode, read_records

# If no token count comes within this many records of the first reply, the transcript has none.
_COUNT_DISTANCE_RECORDS = 50
_FEWEST_LAST_RECORDS = 8


class Dated(Struct, frozen=True):
    """A reply or an error, with its time if its record has one."""

    at: float | None
    judge: Callable[[float], Failure] | None = None
    """For an error: says what it means, given its time."""


class GaugedConversation(Conversation):
    """A conversation that also keeps its latest token count, reply and error."""

    def __init__(self, tools: Mapping[str, Tool]) -> None:
        super().__init__(tools)
        self.model_id: str | None = None
        """The model of the latest reply. The reader sets it."""
        self.is_idle: bool | None = None
        self.fill: int | None = None
        self.floor: int | None = None
        self.size: int | None = None
        self.has_reply = False
        self.last_reply: Dated | None = None
        self.last_error: Dated | None = None
        self.may_retry = False

    def count_tokens(self, fill: object, size: object = None) -> None:
        """Note the tokens in a request's context, and the context's size. What is no count is passed over."""
        if tokens := count(fill):
            self.fill, self.floor, self.size = tokens, self.floor or tokens, count(size)

    def compact(self, summary: str | None, tokens_left: object = None) -> None:
        """Note a compaction. Without `tokens_left`, the fill is unknown until the next count."""
        self.fill = count(tokens_left)
        if summary:
            self.add(Summary(summary))

    def fail(
        self,
        error: str | None,
        at: float | None = None,
        *,
        may_retry: bool = False,
        status: int | None = None,
        kind: FailureKind | None = None,
        scope: str | None = None,
    ) -> None:
        """End the turn with the agent's own error. `classify` takes the last three arguments.

        With `may_retry`, the agent may try again by itself, so the turn ends only if nothing follows.
        """
        self._forget_undated()
        if may_retry:
            self.likely_end = TurnEnd("failed", error)
        else:
            self.end_turn(TurnEnd("failed", error))
        self.last_error = Dated(at, partial(classify, error or "", status=status, kind=kind, scope=scope))
        self.may_retry = may_retry

    def queue_prompt(self, prompt: str, at: float | None = None) -> None:
        """Add a prompt that was typed mid-turn."""
        self.add(Prompt(prompt, at, "queued"))
        self.is_idle, self.likely_end = False, None

    def begin_turn(self, prompt: str, at: float | None = None) -> None:
        super().begin_turn(prompt, at)
        self._forget_undated()
        self.is_idle = False

    def reply(self, words: str, at: float | None = None) -> None:
        """Note a response of the model, even one without words. It shows that there was quota."""
        super().reply(words, at)
        self.has_reply, self.last_reply, self.last_error, self.is_idle = True, Dated(at), None, False

    def begin_call(self, call_id: object, name: str, arguments: Arguments) -> None:
        super().begin_call(call_id, name, arguments)
        self.is_idle = False

    def end_turn(self, end: TurnEnd | None) -> None:
        super().end_turn(end)
        if end:
            self.is_idle = True
            if end.outcome == "interrupted":
                self._forget_undated()

    def _forget_undated(self) -> None:
        """A record without a time is as old as its file, but only until something else happens."""
        if self.last_reply and self.last_reply.at is None:
            self.last_reply = None
        if self.last_error and self.last_error.at is None:
            self.last_error = None


class Reader(Struct, Generic[Record], frozen=True, kw_only=True):
    """How to read an agent's JSON Lines transcripts."""

    decoder: Decoder[Record]
    tools: Mapping[str, Tool]
    new_pass: Callable[[], Callable[[Record, GaugedConversation], None]]
    """Returns the function that reads each record of one pass. A pass may begin at any record."""
    compaction: Compaction = Compaction()
    """Where the agent compacts. A size that the transcript states takes the place of `windows`."""

    def read_events(self, session: Session) -> Iterator[Event]:
        read_record: Callable[[Record, Any], None] = self.new_pass()
        return GaugedConversation(self.tools).read(read_records(session.path, self.decoder), read_record)

    def observe(self, session: Session) -> Observation:
        floor = self._floor(session.path)
        end = self._end(session.path, needs_count=floor is not None)
        reply, error = end.last_reply, end.last_error
        failure = error.judge(error.at or os.path.getmtime(session.path)) if error and error.judge else None
        replied_at = (reply.at or os.path.getmtime(session.path)) if reply else None
        return Observation(
            gauge=Gauge(fill=end.fill, floor=floor, compacts_at=self._compacts_at(end.fill, end.size)),
            reading=Reading(replied_at=replied_at, model_id=end.model_id),
            idle=end.is_idle,
            stalled=end.may_retry and failure is not None and failure.kind == "limit",
        ).ending_in(failure)

    def _floor(self, path: str) -> int | None:
        conversation, read_record = GaugedConversation(self.tools), self.new_pass()
        since_reply = 0
        for record in self._decoded(first_lines(path, SEARCH_LIMIT_BYTES, 0)):
            read_record(record, conversation)
            since_reply += conversation.has_reply
            if conversation.floor or since_reply > _COUNT_DISTANCE_RECORDS:
                break
        return conversation.floor

    def _end(self, path: str, *, needs_count: bool) -> GaugedConversation:
        """Read the last records, twice as many each time, until they hold a reply and a token count."""
        newest_first = self._decoded(last_lines(path, SEARCH_LIMIT_BYTES))
        records: list[Record] = []
        conversation = GaugedConversation(self.tools)
        while earlier := list(islice(newest_first, max(_FEWEST_LAST_RECORDS, len(records)))):
            records += earlier
            conversation, read_record = GaugedConversation(self.tools), self.new_pass()
            for record in reversed(records):
                read_record(record, conversation)
            if conversation.has_reply and (conversation.floor or not needs_count):
                break
        conversation.leave_turn()
        return conversation

    def _decoded(self, lines: Iterator[bytes]) -> Iterator[Record]:
        records = (decode(line, self.decoder) for line in lines if line.strip())
        return (record for record in records if record is not None)

    def _compacts_at(self, fill: int | None, size: int | None) -> int | None:
        windows = [size] if size else self.compaction.windows
        compaction = replace(self.compaction, windows=windows, override=window_override())
        return gauge.compacts_at(to_builtins(compaction), {}, fill, size, None)


class FirstRecord(Struct, frozen=True, kw_only=True):
    """Where a transcript's first record names its session. `tables` explains paths and conditions."""

    when: Condition = {}
    """What tells this agent's files from those of others, if `id` alone does not."""
    id: str
    folder: str

    def read_header(self, path: str) -> Header | None:
        first = next(first_records(path), {})
        session_id = text(pick(first, self.id)) if matches(first, dict(self.when)) else None
        return Header(session_id, text(pick(first, self.folder))) if session_id else None
