"""Reads Grok Build's `updates.jsonl` as events. The oldest release that we read is 1.0.3.

Unlike `chat_history.jsonl` that file only grows, so a compaction loses nothing.
"""

import os
import re
from collections.abc import Iterator

from changeover.agents.engine.conversation import ANSWERED, INTERRUPTED, Conversation
from changeover.agents.engine.tools import Tool, first_question, todo_list
from changeover.agents.grok import files
from changeover.agents.grok.records import INPUT, LINE, RESULT, TEXT, Line, Meta, Result, Text, Update
from changeover.core.events import (
    Call,
    Edit,
    Event,
    Image,
    Outcome,
    Prompt,
    Rewind,
    Summary,
    TurnEnd,
    UserCommand,
)
from changeover.core.tasks import Session
from changeover.fastpath.values import object_at, objects_in, text
from changeover.system.stream import decode, read_records

_TOOLS = {
    **dict.fromkeys(("search_replace", "write"), Tool("edit", "file_path")),
    "run_terminal_command": Tool("command", "command"),
    "read_file": Tool("read", "target_file"),
    "grep": Tool("search", "pattern", place="path"),
    "list_dir": Tool("search", "target_directory"),
    "web_fetch": Tool("web", "url"),
    "web_search": Tool("web", "query"),
    "spawn_subagent": Tool("subagent", "description", job="prompt"),
    "todo_write": Tool("plan"),
    "exit_plan_mode": Tool("plan", plan="plan"),
    "ask_user_question": Tool("question", first_question),
}
_NOBODY_ANSWERED = "No user is available"
_SUBAGENT_STARTED = re.compile(r"Subagent started in background.\nsubagent_id: (\S+)")
_SUBAGENT_OUTCOMES: dict[str | None, Outcome] = {"completed": "ok", "failed": "failed"}
_NO_META = Meta()
_INTERJECTION = re.compile(r"The user sent a message while [^\n]*\n<user_query>\n(.*)\n</user_query>", re.S)
_SUMMARY_OPENING = "This session is being continued"
# Whatever else comes between two chunks of text does not end the reply.
_BREAKS = ("user_message_chunk", "tool_call", "turn_completed", "rewind_marker", "compaction_checkpoint")


def read_events(session: Session) -> Iterator[Event]:
    if files.holds_signals(session.path):
        return iter(())
    summary = files.document(files.beside(session.path, files.SUMMARY))
    conversation = Conversation(_TOOLS, text(object_at(summary, "info").get("cwd")))
    reader = _Reader(conversation, session.path)
    return conversation.read(read_records(session.path, LINE), reader.read, reader.end_reply)


class _Reader:
    def __init__(self, conversation: Conversation, path: str) -> None:
        self._conversation, self._path = conversation, path
        self._reply: list[str] = []
        self._replied_at: float | None = None
        self._prompt_indexes: list[int] = []
        self._is_mid_turn = self._is_shell_turn = False
        self._early_ends: dict[str | None, tuple[Outcome, str]] = {}
        """The ends of subagents that finished before the result of the call that started them."""

    def read(self, line: Line, conversation: Conversation) -> None:
        update = line.params.update
        if self._reply and update.kind in _BREAKS:
            self.end_reply()
        match update.kind:
            case "tool_call" | "tool_call_update":
                if update.kind == "tool_call":
                    name = update.meta.tool.name if update.meta and update.meta.tool else update.title
                    conversation.begin_call(
                        update.call_id, name or "tool", decode(update.raw_input, INPUT) or {}
                    )
                if update.status in ("completed", "failed") and update.call_id in conversation.open_calls:
                    self._end_call(update)
            case "agent_message_chunk" if isinstance(update.content, Text):
                self._reply.append(update.content.text)
                self._replied_at, conversation.likely_end = _time(line), None
            case "user_message_chunk" if isinstance(chunk := update.content, Text):
                if chunk.text:
                    self._prompt(chunk, update.meta or _NO_META, _time(line))
                elif chunk.mime_type.startswith("image/"):
                    conversation.add(Image(f"data:{chunk.mime_type};base64,{chunk.data}"))
            case "plan":
                conversation.add(todo_list((entry.content, entry.status) for entry in update.entries))
            case "task_completed" if (task := update.task_snapshot) and (code := task.exit_code) is not None:
                outcome: Outcome = "failed" if code else "ok"
                conversation.add(
                    Call("run_terminal_command", "command", task.command, outcome, code, task.output, True)
                )
            case "subagent_finished":
                self._end_subagent(update)
            case "retry_state":
                error = update.message or update.reason
                conversation.likely_end = TurnEnd("failed", error) if error else None
            case "turn_completed":
                self._end_turn(update)
            case "rewind_marker" if update.target_prompt_index is not None:
                self._rewind(update.target_prompt_index)
            case "compaction_checkpoint" if update.checkpoint_file:
                self._summary(os.path.basename(update.checkpoint_file))

    def end_reply(self) -> None:
        self._conversation.reply("".join(self._reply), self._replied_at)
        self._reply.clear()

    def _prompt(self, content: Text, meta: Meta, at: float | None) -> None:
        interjection = _INTERJECTION.match(content.text)
        if content.meta and content.meta.bash_command:
            self._is_shell_turn = True
        elif meta.hide_from_scrollback:
            return
        elif interjection or (self._is_mid_turn and meta.prompt_index is None):
            self._conversation.add(Prompt(interjection[1] if interjection else content.text, at, "queued"))
        else:
            index = len(self._prompt_indexes) if meta.prompt_index is None else meta.prompt_index
            self._prompt_indexes.append(index)
            self._is_mid_turn, self._is_shell_turn, self._conversation.likely_end = True, False, None
            self._conversation.begin_turn(content.text, at)

    def _end_call(self, update: Update) -> None:
        conversation = self._conversation
        call = conversation.open_calls[update.call_id]
        result = decode(update.raw_output, RESULT) or Result()
        if result.type == "BackgroundTaskStarted":
            conversation.move_to_background(update.call_id, update.call_id)
            return
        blocks = update.content if isinstance(update.content, list) else []
        shown = "\n".join(block.content.text for block in blocks if block.content) or result.output_for_prompt
        if call.tool.kind == "subagent" and (started := _SUBAGENT_STARTED.match(shown or "")):
            conversation.move_to_background(update.call_id, started[1])
            if early_end := self._early_ends.pop(started[1], None):
                conversation.end_background(started[1], *early_end)
            return
        if self._is_shell_turn:
            del conversation.open_calls[update.call_id]
            conversation.add(
                UserCommand.of(call.tool.subject_of(call.arguments), shown or "", result.exit_code)
            )
            return
        has_failed = update.status == "failed" or result.exit_code or result.timed_out or result.signal
        if result.plan_ready:
            call.arguments["plan"] = result.plan_ready.plan_content
        paths = [block.path for block in blocks if block.type == "diff"]
        if paths and call.tool.kind != "edit":  # any tool that shows a diff has edited
            call.tool = Tool("edit", "file_path")
        edits = self._edits(paths or [text(call.arguments.get("file_path"))], result)
        conversation.end_call(
            update.call_id, "failed" if has_failed else "ok", shown or "", result.exit_code, edits
        )
        if result.user_answered and not result.user_answered.message.startswith(_NOBODY_ANSWERED):
            questions = objects_in(call.arguments.get("questions"))
            asked = " ".join(text(each.get("question")) or "" for each in questions)
            conversation.add(Prompt(result.user_answered.message, kind="answer", question=asked or None))

    def _end_subagent(self, update: Update) -> None:
        outcome, report = _SUBAGENT_OUTCOMES.get(update.status, "cut_off"), decode(update.output, TEXT) or ""
        if update.subagent_id in self._conversation.background_calls:
            self._conversation.end_background(update.subagent_id, outcome, report)
        elif any(call.tool.kind == "subagent" for call in self._conversation.open_calls.values()):
            self._early_ends[update.subagent_id] = outcome, report

    def _edits(self, paths: list[str | None], result: Result) -> Iterator[Edit]:
        """The plan is a file in the session's own folder, and writing it changes nothing of the user's."""
        said = result.edits_applied.tool_output_for_prompt if result.edits_applied else ""
        for path in paths:
            if path and not path.startswith(files.beside(self._path, "")):
                yield Edit(path, "created" if said.endswith("has been created.") else "edited")

    def _end_turn(self, update: Update) -> None:
        """Calls stay open until the next prompt, because a result can be written after its turn's end."""
        conversation = self._conversation
        last_error = conversation.likely_end.error if conversation.likely_end else None
        if self._is_shell_turn:
            pass  # the user's own `!` command says nothing of how the request before it ended
        elif update.stop_reason in ("error", "rate_limit"):
            conversation.add(TurnEnd("failed", update.agent_result or last_error))
        else:
            conversation.add(ANSWERED if update.stop_reason == "end_turn" else INTERRUPTED)
        self._is_mid_turn, self._is_shell_turn, conversation.likely_end = False, False, None

    def _rewind(self, target: int) -> None:
        before = len(self._prompt_indexes)
        while self._prompt_indexes and self._prompt_indexes[-1] >= target:
            self._prompt_indexes.pop()
        self._conversation.open_calls.clear()
        self._conversation.add(Rewind(before - len(self._prompt_indexes)))

    def _summary(self, name: str) -> None:
        checkpoint = files.document(files.beside(self._path, "compaction_checkpoints", name))
        for item in objects_in(checkpoint.get("compacted_history")):
            for block in objects_in(item.get("content")):
                if (said := text(block.get("text"))) and said.startswith(_SUMMARY_OPENING):
                    self._conversation.add(Summary(said.partition("\n")[2].strip()))


def _time(line: Line) -> float | None:
    milliseconds = (line.params.meta or _NO_META).agent_timestamp_ms
    return milliseconds / 1000 if milliseconds else line.timestamp
