"""A Claude Code transcript as events."""

import os
from collections.abc import Iterator
from itertools import chain, islice

from changeover.agents.claude import wording
from changeover.agents.claude.branches import START, Branches
from changeover.agents.claude.forks import read_entries
from changeover.agents.claude.queueing import Queue
from changeover.agents.claude.records import (
    ATTACHED,
    Attached,
    Attachment,
    Block,
    Entry,
    Message,
    texts_of,
)
from changeover.agents.claude.subagents import Subagents
from changeover.agents.claude.tools import Tools
from changeover.agents.fields import epoch_seconds
from changeover.agents.shared.transcribing import ANSWERED, BATCH_EVENTS
from changeover.agents.signals import OUR_MARK
from changeover.events import Carried, Event, Prompt, Reply, Rewind, Skipped, Summary, TurnEnd
from changeover.storage.stream import decode
from changeover.tasks import Session

# A resume repeats at most what was in the context, which is far fewer records than this.
_REMEMBERED_RECORDS = 50_000


def read_events(session: Session) -> Iterator[Event]:
    return chain.from_iterable(_Conversation(session.path).batches())


class _Conversation:
    def __init__(self, path: str) -> None:
        home = os.path.abspath(os.path.join(path, "..", "..", ".."))
        self._path = path
        self._events: list[Event] = []
        self._tools = Tools(self._events, home)
        self._subagents = Subagents(path, home)
        self._queue = Queue()
        self._branches = Branches()
        self._seen: dict[str, None] = {}
        self._carried: list[Carried] = []
        self._last_prompt: Prompt | None = None
        self._skipped = 0
        self._outcome: str | None = "answered"
        """How the last turn ended, or None while it is under way."""
        self._may_have_answered = False
        """Up to 2.1.38 a reply has no stop reason, so only what comes next shows that it was the last."""

    def batches(self) -> Iterator[list[Event]]:
        events, seen, launched = self._events, self._seen, self._tools.subagents
        for entry in read_entries(self._path):
            if entry is None:
                self._skipped += 1
                continue
            if uuid := entry.uuid:
                if uuid in seen:
                    continue
                seen[uuid] = None
                if len(seen) > 2 * _REMEMBERED_RECORDS:
                    seen = self._seen = dict.fromkeys(islice(seen, _REMEMBERED_RECORDS, None))
            if entry.is_sidechain:
                events += self._subagents.edits_in(entry)
            elif entry.type == "assistant" and entry.message:
                self._assistant(entry, entry.message)
            elif entry.type == "user" and entry.message:
                self._user(entry, entry.message)
                while launched:
                    events += self._subagents.edits_by(launched.pop())
            else:
                self._aside(entry)
            if len(events) > BATCH_EVENTS:
                # The last may be a prompt, and the next record may say that a hook blocked it.
                yield events[:-1]
                del events[:-1]
        events += self._subagents.other_edits()
        self._close()
        yield events

    def _assistant(self, entry: Entry, message: Message) -> None:
        if self._queue.removed or self._carried:
            self._release()
        if entry.is_api_error_message:
            self._end_turn(TurnEnd("failed", "\n".join(texts_of(message.content))))
        elif message.content is None:
            self._skipped += 1
        elif message.model != "<synthetic>":
            self._outcome, self._may_have_answered = None, False
            content = message.content
            for block in (Block("text", content),) if isinstance(content, str) else content:
                if block.type == "tool_use":
                    self._tools.start(block)
                    self._may_have_answered = False
                elif block.type == "text" and (text := block.text.strip()) and text != "(no content)":
                    self._events.append(Reply(text, epoch_seconds(entry.timestamp)))
                    if message.stop_reason in ("end_turn", "stop_sequence"):
                        self._end_turn(ANSWERED)
                    else:
                        self._may_have_answered = message.stop_reason is None and not text.endswith(":")

    def _user(self, entry: Entry, message: Message) -> None:
        content = message.content
        answers_a_call = False
        if isinstance(content, tuple):
            for block in content:
                if block.type == "tool_result":
                    self._tools.finish(block, entry)
                    answers_a_call = True
            if answers_a_call and len(content) == 1:
                return
        texts = texts_of(content)
        if content is None:
            self._skipped += 1
        elif entry.is_compact_summary or (texts and texts[0].startswith(wording.CONTINUED)):
            self._events.append(Summary(wording.summary("\n".join(texts))))
        elif texts and texts[0].startswith(wording.STOPPED_BY_HOOK):
            self._withdraw_prompt()
        else:
            for text in texts:
                if text.startswith(wording.INTERRUPTED):
                    self._end_turn(TurnEnd("interrupted"))
                    break
            self._words(entry, message, beside_a_result=answers_a_call)

    def _words(self, entry: Entry, message: Message, *, beside_a_result: bool) -> None:
        from_human = entry.origin is not None and entry.origin.kind == "human"
        injected = entry.is_meta or entry.prompt_source == "system" or (entry.origin and not from_human)
        text = "" if injected else wording.typed_text(message.content, from_human=from_human)
        if beside_a_result:
            if text and text != "Tool loaded.":
                self._events.append(Prompt(text, epoch_seconds(entry.timestamp), "answer"))
        elif text:
            self._start_turn(Prompt(text, epoch_seconds(entry.timestamp)), self._fork_of(entry))
        else:
            self._branches.pass_through(entry)

    def _withdraw_prompt(self) -> None:
        """2.1.22 wrote a blocked prompt like any other. 2.1.358 writes only a notice."""
        if self._events and self._events[-1] is self._last_prompt:
            self._events.pop()
            self._branches.cancel_turn()

    def _fork_of(self, entry: Entry) -> str | None:
        """Older releases and other programs leave a parent out for no reason, so none is not enough."""
        if entry.parent_uuid is None and entry.origin and entry.turn_position:
            return START if entry.turn_position.turn_index == 1 else None
        return entry.parent_uuid if entry.parent_uuid in self._seen else None

    def _start_turn(self, prompt: Prompt, parent: str | None) -> None:
        if self._queue.is_empty():
            self._leave_turn()
        else:
            left_behind = self._queue.overtaken_by(prompt.text)
            self._events += self._queue.fed_to_turn()
            self._leave_turn()
            self._events += left_behind
        if replaced := self._branches.start_turn(parent):
            self._events.append(Rewind(replaced))
        self._events.append(prompt)
        self._last_prompt, self._outcome = prompt, None
        if self._carried:
            self._release()

    def _aside(self, entry: Entry) -> None:
        if entry.data:
            if isinstance(entry.data.message, Entry):
                self._events += self._subagents.edits_in(entry.data.message)
        elif entry.attachment:
            self._attachment(entry, entry.attachment)
            self._branches.pass_through(entry)
        elif entry.subtype == "local_command":
            self._branches.pass_through(entry)
        elif entry.operation:
            self._queue.operate(entry)
        elif entry.type in ("user", "assistant") or (entry.message and entry.uuid):
            self._skipped += 1  # part of the conversation, in a form that we do not know
        elif entry.subtype in ("turn_duration", "stop_hook_summary") and self._outcome is None:
            self._may_have_answered = True

    def _attachment(self, entry: Entry, attachment: Attachment) -> None:
        if attachment.type == "queued_command":
            self._events += self._queue.attach(attachment, epoch_seconds(entry.timestamp))
        elif attachment.type in ("hook_additional_context", "file"):
            self._carried += (Carried(text) for text in _attached(attachment) if text.startswith(OUR_MARK))
            # Context from the start of a session comes before the prompt that it belongs to.
            if self._outcome is None and attachment.hook_event != "SessionStart":
                self._release()
        elif attachment.plan_file_path:
            self._tools.plan_file = attachment.plan_file_path

    def _release(self) -> None:
        self._events += self._queue.fed_to_turn()
        self._events += self._carried
        self._carried.clear()

    def _leave_turn(self) -> None:
        if self._may_have_answered:
            self._end_turn(ANSWERED)
        self._tools.abandon()

    def _end_turn(self, end: TurnEnd) -> None:
        self._tools.abandon()
        self._events.append(end)
        self._outcome, self._may_have_answered = end.outcome, False

    def _close(self) -> None:
        self._leave_turn()
        for prompt in self._queue.fed_to_turn() + self._queue.left_over():
            # As part of an answered turn it would read as done.
            self._events.append(Prompt(prompt.text, prompt.at) if self._outcome == "answered" else prompt)
            self._outcome = None
        self._release()
        if self._skipped:
            self._events.append(Skipped(self._skipped))


def _attached(attachment: Attachment) -> list[str]:
    content = decode(attachment.content, ATTACHED)
    if isinstance(content, Attached):
        return [content.file.content] if content.file else []
    return [content] if isinstance(content, str) else content or []
