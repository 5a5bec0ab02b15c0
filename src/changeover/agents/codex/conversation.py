"""A Codex rollout as events."""

import os
from collections.abc import Callable, Iterator
from itertools import chain

from changeover.agents.codex import places, rollout, wording
from changeover.agents.codex.dialogue import Dialogue
from changeover.agents.codex.records import Failure, Line, Payload, text_of, texts_of
from changeover.agents.codex.tools import Tools
from changeover.agents.fields import epoch_seconds
from changeover.agents.shared.transcribing import BATCH_EVENTS
from changeover.agents.signals import OUR_MARK
from changeover.events import Edit, Event, Prompt, Reply, Skipped, TurnEnd
from changeover.tasks import Session

Handler = Callable[[Payload, str | None], None]


def read_events(session: Session) -> Iterator[Event]:
    return _Conversation(session.path, {session.id}).read(rollout.read_lines(session.path))


class _Conversation:
    def __init__(self, path: str, threads_read: set[str]) -> None:
        self._path = path
        self._threads_read = threads_read
        self._events: list[Event] = []
        self._tools = Tools(self._events, self._add_edits_by)
        self._dialogue = Dialogue(self._events, self._tools)
        self._failed = False
        """Older releases write an `error` event, and then complete the turn as if all were well."""

    def read(self, lines: Iterator[Line | None]) -> Iterator[Event]:
        return chain.from_iterable(self._batches(lines))

    def _batches(self, lines: Iterator[Line | None]) -> Iterator[list[Event]]:
        events, handlers, skipped = self._events, self._handlers(), 0
        for line in lines:
            if line is None:
                skipped += 1
            elif payload := line.payload:
                payload = payload.item or payload
                if handler := handlers.get(payload.type or line.type):
                    handler(payload, line.timestamp)
                    if len(events) > BATCH_EVENTS:
                        yield events
                        events.clear()
        self._dialogue.release()
        self._dialogue.leave_turn()
        yield [*events, Skipped(skipped)] if skipped else events

    def _handlers(self) -> dict[str, Handler]:
        """By the type of the item, or else of the payload, or else of the line."""
        handlers: dict[tuple[str, ...], Handler] = {
            ("session_meta", "turn_context"): self._context,
            ("message",): self._message,
            ("user_message", "UserMessage"): self._prompt,
            ("agent_message", "AgentMessage"): self._reply,
            ("function_call", "custom_tool_call", "local_shell_call"): self._call,
            ("function_call_output", "custom_tool_call_output"): self._tools.finish,
            ("exec_command_end", "CommandExecution"): self._command,
            ("patch_apply_end", "FileChange"): self._patch,
            ("SubAgentActivity",): self._subagent,
            ("Plan",): lambda item, _: self._dialogue.propose(item.text.strip()),
            ("compacted",): lambda record, _: self._dialogue.compact(record.message),
            ("thread_rolled_back",): lambda event, _: self._dialogue.roll_back(event.num_turns),
            ("task_started", "turn_started"): self._start_turn,
            ("error",): self._note_error,
            ("task_complete", "turn_complete"): self._complete_turn,
            ("turn_aborted",): lambda *_: self._dialogue.end_turn(TurnEnd("interrupted")),
        }
        return {name: handler for names, handler in handlers.items() for name in names}

    def _context(self, record: Payload, _: str | None) -> None:
        self._tools.folder = record.cwd or self._tools.folder

    def _message(self, message: Payload, timestamp: str | None) -> None:
        if message.role == "assistant":
            text = text_of(message.content)
            if not self._dialogue.take_echo(text):
                self._dialogue.item(Reply(text, epoch_seconds(timestamp)))
        elif message.role == "user":
            for text in texts_of(message.content):
                self._tools.folder = wording.stated_folder(text) or self._tools.folder
            typed = "\n".join(wording.typed_parts(message)).strip()
            self._dialogue.item(Prompt(wording.request(typed), epoch_seconds(timestamp)))
        else:
            for text in texts_of(message.content):
                if text.startswith(OUR_MARK):
                    self._dialogue.carry(text)

    def _prompt(self, event: Payload, timestamp: str | None) -> None:
        # 0.39 wrote this event for its own context too, and said so.
        if event.kind in (None, "plain"):
            text = wording.request(text_of(event.message or event.content))
            self._dialogue.event(Prompt(text, epoch_seconds(timestamp)))

    def _reply(self, event: Payload, timestamp: str | None) -> None:
        # An `agent_message` with content is an item: a subagent writing to its parent.
        if text := text_of(event.content if event.type == "AgentMessage" else event.message):
            self._dialogue.event(Reply(text, epoch_seconds(timestamp)))

    def _call(self, call: Payload, _: str | None) -> None:
        if self._dialogue.held:
            self._dialogue.release()
        self._dialogue.has_replied = False
        if call.name == "apply_patch":
            self._dialogue.approve()
        self._tools.start(call)

    def _command(self, report: Payload, _: str | None) -> None:
        if self._dialogue.held:
            self._dialogue.release()
        self._tools.report_command(report)

    def _patch(self, report: Payload, _: str | None) -> None:
        # Plan mode allows no edits, so one shows that the user let the plan go ahead.
        self._dialogue.release()
        self._dialogue.approve()
        self._tools.report_patch(report)

    def _subagent(self, item: Payload, _: str | None) -> None:
        if item.agent_thread_id:
            self._add_edits_by(item.agent_thread_id)

    def _start_turn(self, *_: object) -> None:
        if Reply in map(type, self._dialogue.held):
            self._dialogue.release()
        self._dialogue.start_turn()
        self._failed = False

    def _note_error(self, event: Payload, _: str | None) -> None:
        self._failed = True
        self._dialogue.end_turn(TurnEnd("failed", event.message))

    def _complete_turn(self, event: Payload, _: str | None) -> None:
        if event.error:
            message = event.error.message if isinstance(event.error, Failure) else event.error
            self._dialogue.end_turn(TurnEnd("failed", message))
        elif not self._failed or self._dialogue.has_replied:
            self._dialogue.complete_turn()

    def _add_edits_by(self, thread_id: str) -> None:
        if thread_id in self._threads_read:
            return
        self._threads_read.add(thread_id)
        path = next(places.files_near(self._path, thread_id), "")
        if path.endswith(".jsonl") and os.access(path, os.R_OK):
            events = _Conversation(path, self._threads_read).read(rollout.read_subagent_lines(path))
            self._events += (event for event in events if isinstance(event, Edit))
