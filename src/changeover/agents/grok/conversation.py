"""`updates.jsonl` as events. Unlike `chat_history.jsonl` it only grows, so compaction loses nothing."""

import os
import re
from collections.abc import Iterator

from changeover.agents.fields import objects_in, text
from changeover.agents.grok import files
from changeover.agents.grok.records import LINE, Line, Meta, Text, Update
from changeover.agents.grok.tools import Call, begin_call, end_call
from changeover.agents.shared.transcribing import todo_list
from changeover.events import Command, Event, Prompt, Reply, Rewind, Skipped, Summary, TurnEnd
from changeover.storage.stream import read_records
from changeover.tasks import Session

_NO_META = Meta()
_INTERJECTION = re.compile(r"The user sent a message while [^\n]*\n<user_query>\n(.*)\n</user_query>", re.S)
_SUMMARY_OPENING = "This session is being continued"
# Whatever else comes between two chunks of text does not end the reply.
_BREAKS = ("user_message_chunk", "tool_call", "turn_completed", "rewind_marker", "compaction_checkpoint")


def read_events(session: Session) -> Iterator[Event]:
    if not files.holds_signals(session.path):
        yield from _Conversation(session.path).read()


class _Conversation:
    def __init__(self, path: str) -> None:
        self._path, self._folder = path, files.beside(path, "")
        self._calls: dict[str, Call] = {}
        self._reply: list[str] = []
        self._replied_at: float | None = None
        self._prompt_indexes: list[int] = []
        self._error: str | None = None
        self._is_mid_turn = self._is_shell_turn = False

    def read(self) -> Iterator[Event]:
        skipped = 0
        for line in read_records(self._path, LINE):
            if line is None:
                skipped += 1
                continue
            if self._reply and line.params.update.kind in _BREAKS:
                yield from self._end_reply()
            yield from self._events(line.params.update, line)
        yield from self._end_reply()
        yield from self._cut_off()
        if self._error:
            yield TurnEnd("failed", self._error)
        if skipped:
            yield Skipped(skipped)

    def _events(self, update: Update, line: Line) -> Iterator[Event]:
        match update.kind:
            case "tool_call" | "tool_call_update":
                if update.kind == "tool_call":
                    self._calls[update.call_id], self._error = begin_call(update), None
                if update.status in ("completed", "failed") and update.call_id in self._calls:
                    yield from end_call(self._calls.pop(update.call_id), update, self._folder)
            case "agent_message_chunk" if isinstance(update.content, Text):
                self._reply.append(update.content.text)
                self._replied_at, self._error = _time(line), None
            case "user_message_chunk" if isinstance(update.content, Text) and update.content.text:
                yield from self._prompt(update.content, update.meta or _NO_META, _time(line))
            case "plan":
                yield todo_list((entry.content, entry.status) for entry in update.entries)
            case "task_completed" if (task := update.task_snapshot) and task.exit_code is not None:
                failed = task.exit_code != 0
                yield Command(task.command, failed, task.exit_code, task.output if failed else "")
            case "retry_state":
                self._error = update.message or update.reason
            case "turn_completed":
                yield from self._end_turn(update)
            case "rewind_marker" if update.target_prompt_index is not None:
                yield from self._rewind(update.target_prompt_index)
            case "compaction_checkpoint" if update.checkpoint_file:
                yield from self._summary(os.path.basename(update.checkpoint_file))

    def _prompt(self, content: Text, meta: Meta, at: float | None) -> Iterator[Event]:
        if content.meta and content.meta.bash_command:
            self._is_shell_turn = True
        elif meta.hide_from_scrollback:
            return
        elif (interjection := _INTERJECTION.match(content.text)) or (
            self._is_mid_turn and meta.prompt_index is None
        ):
            yield Prompt(interjection[1] if interjection else content.text, at, "queued")
        else:
            yield from self._cut_off()
            index = len(self._prompt_indexes) if meta.prompt_index is None else meta.prompt_index
            self._prompt_indexes.append(index)
            self._is_mid_turn, self._is_shell_turn, self._error = True, False, None
            yield Prompt(content.text, at)

    def _end_reply(self) -> Iterator[Event]:
        said, self._reply = "".join(self._reply).strip(), []
        if said:
            yield Reply(said, self._replied_at)

    def _cut_off(self) -> Iterator[Event]:
        calls, self._calls = self._calls, {}
        return (call.cut_off for call in calls.values())

    def _end_turn(self, update: Update) -> Iterator[Event]:
        if self._is_shell_turn:
            pass  # the user's own `!` command says nothing of how the request before it ended
        elif update.stop_reason in ("error", "rate_limit"):
            yield TurnEnd("failed", update.agent_result or self._error)
        else:
            yield TurnEnd("answered" if update.stop_reason == "end_turn" else "interrupted")
        self._is_mid_turn, self._is_shell_turn, self._error = False, False, None

    def _rewind(self, target: int) -> Iterator[Event]:
        before = len(self._prompt_indexes)
        while self._prompt_indexes and self._prompt_indexes[-1] >= target:
            self._prompt_indexes.pop()
        self._calls.clear()
        yield Rewind(before - len(self._prompt_indexes))

    def _summary(self, name: str) -> Iterator[Event]:
        checkpoint = files.document(files.beside(self._path, "compaction_checkpoints", name))
        for item in objects_in(checkpoint.get("compacted_history")):
            for block in objects_in(item.get("content")):
                if (said := text(block.get("text"))) and said.startswith(_SUMMARY_OPENING):
                    yield Summary(said.partition("\n")[2].strip())


def _time(line: Line) -> float | None:
    milliseconds = (line.params.meta or _NO_META).agent_timestamp_ms
    return milliseconds / 1000 if milliseconds else line.timestamp
