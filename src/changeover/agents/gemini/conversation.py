"""A session's log as events.

The log is not replayed as Gemini CLI replays it. That would lose all that came before a compression, and a
prompt whose request failed. Instead each message is told when it first appears, and copies are passed over.
"""

from collections.abc import Iterator
from itertools import chain, pairwise

from changeover.agents.fields import epoch_seconds
from changeover.agents.gemini import log, tools, wording
from changeover.agents.gemini.records import Record, ToolCall, read_session, texts_of
from changeover.agents.shared.transcribing import ANSWERED
from changeover.agents.signals import OUR_MARK
from changeover.events import Carried, CutOff, Event, Prompt, Reply, Rewind, Skipped, Summary, TurnEnd
from changeover.tasks import Session

_INTERRUPTED = "[The previous response was interrupted before it completed.]"


def read_events(session: Session) -> Iterator[Event]:
    reader = _Reader(log.project_of(log.folder_of(session.path)))
    skipped = 0
    for record, following in pairwise(chain(read_session(session.path), [None])):
        if record is None:
            skipped += 1
        else:
            yield from reader.read(record, following)
    yield from reader.close_log()
    if skipped:
        yield Skipped(skipped)


class _Reader:
    def __init__(self, project: str | None) -> None:
        self._project = project
        self._turns = 0
        self._turns_before: dict[str, int] = {}
        """For each message, how many turns a rewind to it leaves."""
        self._copies: list[str] | None = None
        """While a compression writes the latest turns again: the new ids of their prompts."""
        self._told: set[int] = set()
        self._open_calls: dict[str, ToolCall] = {}
        self._end: TurnEnd | None = None
        self._unanswered: str | None = None
        self._was_dropped = self._was_cut_off = False

    def read(self, record: Record, following: Record | None) -> Iterator[Event]:
        if record.type:
            yield from self._message(record, following)
            return
        self._end_copies()
        if record.rewind_to:
            yield from self._rewind(record.rewind_to)
        elif messages := (record.set or record).messages:
            self._copies = [] if self._turns else None
            for message, after in zip(messages, [*messages[1:], None], strict=True):
                yield from self._message(message, after)
            self._end_copies()

    def close_log(self) -> Iterator[Event]:
        """While it is being stopped, the CLI can still get the model's words on the command that it ended."""
        if self._was_cut_off and self._end == ANSWERED:
            self._end = None
        return self._close_turn()

    def _close_turn(self) -> Iterator[Event]:
        """Only now is it known that the last words were not followed by a tool call."""
        yield from map(tools.cut_off, self._open_calls.values())
        if self._end:
            yield self._end
        self._open_calls, self._end, self._was_cut_off = {}, None, False

    def _message(self, message: Record, following: Record | None) -> Iterator[Event]:
        is_new = not message.id or message.id not in self._turns_before
        self._turns_before.setdefault(message.id, self._turns)
        if is_new and (message.tokens or message.type not in ("user", "gemini")):
            self._end_copies()
        if message.type == "gemini":
            if self._copies is None:
                yield from self._reply(message, is_new)
        elif not is_new:
            return
        elif message.type == "user":
            yield from self._user(message, following)
        elif (words := "".join(texts_of(message.content))) == log.CANCELLED:
            self._end = TurnEnd("interrupted")
        elif message.type == "error" and (words.startswith(log.API_ERROR) or self._end is None):
            self._end, self._was_dropped = TurnEnd("failed", words.partition("\n")[0]), True

    def _user(self, message: Record, following: Record | None) -> Iterator[Event]:
        if (summary := wording.summary_in(message, following)) is not None:
            self._copies = []
            yield Summary(summary)
        elif (typed := wording.typed_text(message)) and self._copies is not None:
            self._copies.append(message.id)
        elif typed:
            yield from self._close_turn()
            if self._was_dropped and typed == self._unanswered:  # the same request, sent again
                self._turns = self._turns_before[message.id] = self._turns - 1
                yield Rewind(1)
            self._turns += 1
            yield Prompt(typed, epoch_seconds(message.timestamp))
            if typed.startswith(OUR_MARK):
                yield from map(Carried, wording.attached_files(message))
            self._unanswered, self._was_dropped = typed, False

    def _reply(self, message: Record, is_new: bool) -> Iterator[Event]:
        """One message is written again as its tool calls advance."""
        words = "".join(texts_of(message.content)).strip()
        if words and words != _INTERRUPTED and self._is_first_telling(message.id, words):
            self._end, self._unanswered = ANSWERED, None
            yield Reply(words, epoch_seconds(message.timestamp))
        elif is_new and message.tokens:
            self._end = None
        for index, call in enumerate(message.tool_calls):
            key = f"{message.id}/{call.id or index}"
            if hash((key, "")) in self._told:
                continue
            if self._end == ANSWERED:
                self._end = None
            self._open_calls[key], self._unanswered = call, None
            if call.status in tools.FINISHED and self._is_first_telling(key, ""):
                events = list(tools.events_of(self._open_calls.pop(key), self._project))
                self._was_cut_off = call.status == "success" and CutOff in map(type, events)
                yield from events

    def _rewind(self, message_id: str) -> Iterator[Event]:
        kept = self._turns_before.get(message_id, self._turns)
        is_open = self._end is None or (self._was_dropped and self._unanswered)
        if kept == self._turns - 1 and is_open:
            # The user can rewind only between turns, so this is the CLI taking back a request that failed.
            self._end, self._was_dropped = self._end or TurnEnd("failed"), True
        elif kept < self._turns:
            yield from self._close_turn()
            yield Rewind(self._turns - kept)
            self._turns, self._unanswered = kept, None

    def _end_copies(self) -> None:
        for back, message_id in enumerate(reversed(self._copies or ()), 1):
            self._turns_before[message_id] = max(self._turns - back, 0)
        self._copies = None

    def _is_first_telling(self, key: str, words: str) -> bool:
        size = len(self._told)
        self._told.add(hash((key, words)))
        return len(self._told) > size
