"""Reads a Codex rollout as events."""

import os
from collections.abc import Callable, Iterator

from changeover.agents.codex import messages, rollout
from changeover.agents.codex.rollout import ARGUMENTS, Failure, Line, Payload, text_of, texts_of
from changeover.agents.codex.tools import TOOLS, Calls
from changeover.agents.engine.conversation import INTERRUPTED, Conversation
from changeover.agents.engine.hook_events import OUR_MARK
from changeover.core.events import Edit, Event, Goal, Prompt, Reply, TurnEnd
from changeover.core.tasks import Session
from changeover.fastpath.values import epoch_seconds
from changeover.system.stream import decode

Handler = Callable[[Payload, str | None], None]

_GOAL_CLEARED = '<codex_internal_context source="user_goal">\nUser cleared the goal'
_SUBAGENT_NOTICE = "<subagent_notification>"


def read_events(session: Session) -> Iterator[Event]:
    return _Reader(session.path, {session.id}).events(rollout.read_lines(session.path))


class _Reader:
    def __init__(self, path: str, threads_read: set[str]) -> None:
        self._path = path
        self._threads_read = threads_read
        self._conversation = Conversation(TOOLS)
        self._calls = Calls(self._conversation, self._read_subagent)
        self._messages = messages.Messages(self._conversation)
        self._handlers = self._handlers_by_type()
        self._goal: str | None = None
        self._last_words: dict[str, str] = {}
        """The last reply of each subagent, by its thread."""
        self._completed: dict[str | None, str] = {}
        """The thread of each subagent that has finished, by its name."""
        self._failed = False
        """Older releases write an `error` event, and then complete the turn as if all were well."""

    def events(self, lines: Iterator[Line | None]) -> Iterator[Event]:
        return self._conversation.read(lines, self._read, self._close)

    def _read(self, line: Line, _: Conversation) -> None:
        if payload := line.payload:
            payload = payload.item or payload
            if handler := self._handlers.get(payload.type or line.type):
                handler(payload, line.timestamp)

    def _close(self) -> None:
        self._messages.tell_held()
        self._messages.leave_turn()
        # The session may have ended before a finished subagent's report was delivered to it.
        for name, thread_id in self._completed.items():
            self._conversation.end_background(name, "ok", self._last_words.get(thread_id, ""))

    def _handlers_by_type(self) -> dict[str, Handler]:
        """A record is known by the type of the item, or else of the payload, or else of the line."""
        handlers: dict[tuple[str, ...], Handler] = {
            ("session_meta", "turn_context"): self._context,
            ("message",): self._message,
            ("user_message", "UserMessage"): self._prompt,
            ("agent_message", "AgentMessage"): self._reply,
            ("function_call", "custom_tool_call", "local_shell_call"): self._call,
            ("function_call_output", "custom_tool_call_output"): self._calls.finish,
            ("exec_command_end", "CommandExecution"): self._command,
            ("patch_apply_end", "FileChange"): self._patch,
            ("McpToolCall",): lambda item, _: self._calls.report_mcp_call(item),
            ("web_search_call", "WebSearch"): lambda item, _: self._calls.report_search(item),
            ("thread_goal_updated",): self._update_goal,
            ("SubAgentActivity",): self._subagent,
            ("Plan",): lambda item, _: self._messages.propose(item.text.strip()),
            ("compacted",): lambda record, _: self._messages.compact(record.message),
            ("thread_rolled_back",): lambda event, _: self._messages.roll_back(event.num_turns),
            ("task_started", "turn_started"): self._start_turn,
            ("error",): self._note_error,
            ("task_complete", "turn_complete"): self._complete_turn,
            ("turn_aborted",): lambda *_: self._messages.end_turn(INTERRUPTED),
        }
        return {name: handler for names, handler in handlers.items() for name in names}

    def _context(self, record: Payload, _: str | None) -> None:
        self._conversation.work_in(record.cwd)

    def _message(self, message: Payload, timestamp: str | None) -> None:
        if message.role == "assistant":
            text = text_of(message.content)
            if not self._messages.is_twin_of_last_reply(text):
                self._messages.add_item(Reply(text, timestamp))
        elif message.role == "user":
            for text in texts_of(message.content):
                if text.startswith("<"):
                    self._notice(text)
            typed = "\n".join(messages.typed_parts(message)).strip()
            self._messages.add_item(Prompt(messages.request(typed), epoch_seconds(timestamp)))
            if attached := messages.attached_to(message):
                self._messages.attach(attached)
        else:
            for text in texts_of(message.content):
                if text.startswith(OUR_MARK):
                    self._messages.carry(text)

    def _notice(self, text: str) -> None:
        """Read tagged text that Codex wrote in the user's role."""
        self._conversation.work_in(messages.stated_folder(text))
        if text.startswith(_GOAL_CLEARED):
            self._set_goal(None)
        elif text.startswith(_SUBAGENT_NOTICE):
            notice = decode(text.removeprefix(_SUBAGENT_NOTICE).rpartition("</")[0], ARGUMENTS) or {}
            name = str(notice.get("agent_path") or notice.get("agent_id"))
            self._calls.report_subagent_status(name, notice.get("status"))

    def _update_goal(self, event: Payload, timestamp: str | None) -> None:
        """A goal that the user sets starts a turn, with no message of theirs to show for it."""
        if event.goal is None:
            return
        goal = None if event.goal.status == "complete" else event.goal.objective
        is_set_by_model = any(
            call.name in ("create_goal", "exec") for call in self._conversation.open_calls.values()
        )
        if goal and goal != self._goal and not is_set_by_model:
            self._messages.tell_held()
            self._messages.add_event(Prompt(f"/goal {goal}", epoch_seconds(timestamp)))
        self._set_goal(goal)

    def _set_goal(self, goal: str | None) -> None:
        if goal != self._goal:
            self._goal = goal
            self._conversation.add(Goal(goal))

    def _prompt(self, event: Payload, timestamp: str | None) -> None:
        # 0.39 wrote this event for its own context too, and said so.
        if event.kind in (None, "plain"):
            text = messages.request(text_of(event.message or event.content))
            self._messages.add_event(Prompt(text, epoch_seconds(timestamp)))

    def _reply(self, event: Payload, timestamp: str | None) -> None:
        if event.author:  # a subagent is writing to its parent
            heading, _, report = text_of(event.content).partition("\nPayload:\n")
            if "FINAL_ANSWER" in heading:
                self._calls.report_subagent(event.author, report)
        elif text := text_of(event.content if event.type == "AgentMessage" else event.message):
            self._messages.add_event(Reply(text, timestamp))

    def _call(self, call: Payload, _: str | None) -> None:
        if self._messages.held:
            self._messages.tell_held()
        self._messages.has_replied = False
        if call.name == "apply_patch":
            self._messages.approve()
        self._calls.begin(call)

    def _command(self, report: Payload, _: str | None) -> None:
        if self._messages.held:
            self._messages.tell_held()
        self._calls.report_command(report)

    def _patch(self, report: Payload, _: str | None) -> None:
        # Plan mode allows no edits, so one shows that the user let the plan go ahead.
        self._messages.tell_held()
        self._messages.approve()
        self._calls.report_patch(report)

    def _subagent(self, item: Payload, _: str | None) -> None:
        if item.kind == "started":
            self._conversation.move_to_background(item.id, item.agent_path)
        if item.agent_thread_id:
            if item.kind == "completed":
                self._completed[item.agent_path] = item.agent_thread_id
            self._read_subagent(item.agent_thread_id)

    def _start_turn(self, *_: object) -> None:
        if Reply in map(type, self._messages.held):
            self._messages.tell_held()
        self._messages.start_turn()
        self._failed = False

    def _note_error(self, event: Payload, _: str | None) -> None:
        self._failed = True
        self._messages.end_turn(TurnEnd("failed", event.message))

    def _complete_turn(self, event: Payload, _: str | None) -> None:
        if event.error:
            message = event.error.message if isinstance(event.error, Failure) else event.error
            self._messages.end_turn(TurnEnd("failed", message))
        elif not self._failed or self._messages.has_replied:
            self._messages.complete_turn()

    def _read_subagent(self, thread_id: str) -> None:
        """Tell the files that a subagent changed. Its other steps are no part of the conversation."""
        if thread_id in self._threads_read:
            return
        self._threads_read.add(thread_id)
        path = next(rollout.files_near(self._path, thread_id), "")
        if path.endswith(".jsonl") and os.access(path, os.R_OK):
            for event in _Reader(path, self._threads_read).events(rollout.read_subagent_lines(path)):
                if isinstance(event, Edit):
                    self._conversation.add(event)
                elif isinstance(event, Reply):
                    self._last_words[thread_id] = event.text
