"""Reads a Gemini CLI session as events.

The log is not replayed as Gemini CLI replays it. That would lose all that came before a compression, and a
prompt whose request failed. Instead each message is told when it first appears, and copies are passed over.
"""

from collections.abc import Iterator
from itertools import chain, pairwise

from changeover.agents.engine.conversation import ANSWERED, INTERRUPTED, Conversation
from changeover.agents.engine.hook_events import OUR_MARK
from changeover.agents.gemini import log, records, tools
from changeover.agents.gemini.records import Record, texts_of
from changeover.core.events import Carried, Event, Image, Mention, Procedure, Rewind, Summary, TurnEnd
from changeover.core.tasks import Session
from changeover.fastpath.values import epoch_seconds

_NO_REPLY = "[The previous response was interrupted before it completed.]"


def read_events(session: Session) -> Iterator[Event]:
    conversation = Conversation(tools.TOOLS, log.project_of(log.folder_of(session.path)))
    reader = _Reader(conversation)
    pairs = pairwise(chain(records.read_session(session.path), [None]))
    with_following = ((record, following) if record else None for record, following in pairs)
    return conversation.read(with_following, reader.read, reader.close)


class _Reader:
    """No record ends a turn, so the conversation's `likely_end` holds how it stands after each one."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._turns = 0
        self._turns_before: dict[str, int] = {}
        """For each message, how many turns a rewind to it leaves."""
        self._copies: list[str] | None = None
        """While a compression writes the latest turns again: the new ids of their prompts."""
        self._told: set[int] = set()
        self._unanswered: str | None = None
        """The last prompt, until the model responds to it."""
        self._has_failed = False
        self._was_command_terminated = False

    def read(self, pair: tuple[Record, Record | None], _: Conversation) -> None:
        record, following = pair
        if record.type:
            self._message(record, following)
            return
        self._end_copies()
        if record.rewind_to:
            self._rewind(record.rewind_to)
        elif messages := (record.set or record).messages:
            self._copies = [] if self._turns else None
            for message, after in zip(messages, [*messages[1:], None], strict=True):
                self._message(message, after)
            self._end_copies()

    def close(self) -> None:
        """A CLI that is being stopped can still remark on the command that it ended. That is no answer."""
        if self._was_command_terminated and self._conversation.likely_end == ANSWERED:
            self._conversation.likely_end = None

    def _message(self, message: Record, following: Record | None) -> None:
        conversation = self._conversation
        is_new = not message.id or message.id not in self._turns_before
        self._turns_before.setdefault(message.id, self._turns)
        if is_new and (message.tokens or message.type not in ("user", "gemini")):
            self._end_copies()
        if message.type == "gemini":
            if self._copies is None:
                self._reply(message, is_new)
        elif not is_new:
            return
        elif message.type == "user":
            self._user(message, following)
        elif (words := "".join(texts_of(message.content))) == log.CANCELLED:
            conversation.likely_end = INTERRUPTED
        elif message.type == "error" and (words.startswith(log.API_ERROR) or conversation.likely_end is None):
            conversation.likely_end, self._has_failed = TurnEnd("failed", words.partition("\n")[0]), True

    def _user(self, message: Record, following: Record | None) -> None:
        if (summary := records.summary_in(message, following)) is not None:
            self._copies = []
            self._conversation.add(Summary(summary))
        elif (typed := records.typed_text(message)) and self._copies is not None:
            self._copies.append(message.id)
        elif typed:
            self._prompt(message, typed)
        elif self._copies is None and (ran := records.users_command(message)):
            self._conversation.add(ran)

    def _prompt(self, message: Record, typed: str) -> None:
        conversation = self._conversation
        conversation.leave_turn()
        if self._has_failed and typed == self._unanswered:  # the same request, sent again
            self._turns = self._turns_before[message.id] = self._turns - 1
            conversation.add(Rewind(1))
        self._turns += 1
        self._unanswered, self._has_failed, self._was_command_terminated = typed, False, False
        conversation.begin_turn(typed, epoch_seconds(message.timestamp))
        for name, content in records.attached_files(message):
            conversation.add(Carried(content) if typed.startswith(OUR_MARK) else Mention(name))
        conversation.events += map(Image, records.image_urls(message))
        # A custom command is shown as it was typed, and sent as its text.
        if typed.startswith("/") and (sent := records.sent_text(message)) != typed:
            conversation.add(Procedure(typed.split()[0][1:], sent))

    def _reply(self, message: Record, is_new: bool) -> None:
        """One message is written again each time that its tool calls advance."""
        conversation = self._conversation
        words = "".join(texts_of(message.content)).strip()
        if words and words != _NO_REPLY and self._is_first_telling(message.id, words):
            conversation.likely_end, self._unanswered = ANSWERED, None
            conversation.reply(words, epoch_seconds(message.timestamp))
        elif is_new and message.tokens:
            conversation.likely_end = None
        for index, call in enumerate(message.tool_calls):
            key = f"{message.id}/{call.id or index}"
            if hash((key, "")) in self._told:
                continue
            end, self._unanswered = conversation.likely_end, None
            conversation.begin_call(key, call.name, call.args)
            if end != ANSWERED:  # a call can be recorded after the error or the interruption that ended it
                conversation.likely_end = end
            if call.status in tools.FINISHED and self._is_first_telling(key, ""):
                outcome = tools.end_call(conversation, key, call)
                self._was_command_terminated = call.status == "success" and outcome == "cut_off"

    def _rewind(self, message_id: str) -> None:
        conversation = self._conversation
        kept = self._turns_before.get(message_id, self._turns)
        is_open = conversation.likely_end is None or (self._has_failed and self._unanswered)
        if kept == self._turns - 1 and is_open:
            # The user can rewind only between turns, so this is the CLI taking back a request that failed.
            conversation.likely_end, self._has_failed = conversation.likely_end or TurnEnd("failed"), True
        elif kept < self._turns:
            conversation.leave_turn()
            conversation.add(Rewind(self._turns - kept))
            self._turns, self._unanswered, self._was_command_terminated = kept, None, False

    def _end_copies(self) -> None:
        for back, message_id in enumerate(reversed(self._copies or ()), 1):
            self._turns_before[message_id] = max(self._turns - back, 0)
        self._copies = None

    def _is_first_telling(self, key: str, words: str) -> bool:
        size = len(self._told)
        self._told.add(hash((key, words)))
        return len(self._told) > size
