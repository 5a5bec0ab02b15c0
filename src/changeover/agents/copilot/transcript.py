"""Copilot CLI's sessions: a folder for each, with a log of events and a small database."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from changeover.agents.engine.conversation import ANSWERED, INTERRUPTED
from changeover.agents.engine.hook_events import OUR_MARK
from changeover.agents.engine.reader import FirstRecord, GaugedConversation, Reader
from changeover.agents.engine.sessions import SessionFiles
from changeover.agents.engine.tables import Compaction
from changeover.agents.engine.tools import Tool, todo_list
from changeover.core.events import (
    Carried,
    Deferred,
    Edit,
    EditAction,
    Event,
    Mention,
    Outcome,
    Procedure,
    UserCommand,
)
from changeover.core.tasks import Session
from changeover.fastpath.values import count, epoch_seconds, object_at, objects_in, parse_object, text

_TOOLS = {
    **dict.fromkeys(("bash", "powershell"), Tool("command", "command")),
    **dict.fromkeys(("create", "edit", "apply_patch"), Tool("edit", "path")),
    **dict.fromkeys(("grep", "rg", "glob"), Tool("search", "pattern")),
    "view": Tool("read", "path"),
    "web_fetch": Tool("web", "url"),
    "web_search": Tool("web", "query"),
    "task": Tool("subagent", "description", job="prompt"),
    "ask_user": Tool("question", "message"),
    "exit_plan_mode": Tool("plan", plan="summary"),
}
_IN_BACKGROUND = re.compile(
    r"(?s)(?:.*<command [^<>]{0,50}shellId|Agent started in background with agent_id): ([\w-]+)"
)
_SHELL_ENDED = re.compile(r"<shellId: ([\w-]+) completed with exit code (-?\d+)>\Z")
_AGENT_ENDED = re.compile(r"Agent (is idle|completed|failed).{0,80}?agent_id: ([\w-]+)")
_EDIT_ACTIONS: dict[str, EditAction] = {"create": "created", "delete": "deleted"}


class _Data(Struct, rename="camel"):
    """The fields that we use, of every type of event. A tool's result stays undecoded."""

    content: Any = None
    transformed_content: Any = None
    source: Any = None
    delivery: Any = None
    is_autopilot_continuation: Any = None
    attachments: Any = None
    tool_requests: Any = None
    tool_call_id: str = ""
    arguments: Raw = Raw()
    result: Raw = Raw()
    error: Any = None
    shell_execution: Any = None
    file_edits: Any = None
    name: Any = None
    message: Any = None
    summary_content: Any = None
    context: Any = None
    cwd: Any = None
    model: Any = None
    usage: Any = None
    success: Any = None
    post_compaction_tokens: Any = None
    error_type: Any = None
    error_code: Any = None
    status_code: Any = None


class _Record(Struct, rename="camel"):
    type: str = ""
    timestamp: Any = None
    agent_id: Any = None
    data: _Data = field(default_factory=_Data)


def _read_record(users_commands: dict[str, str], record: _Record, conversation: GaugedConversation) -> None:
    """`users_commands` holds those that the user has started with `!`, by their id, until they end."""
    data, at = record.data, epoch_seconds(record.timestamp)
    if record.agent_id:  # A subagent's events are in the same log. Only its edits matter here.
        conversation.events.extend(_edits(data))
    elif record.type == "user.message" and (data.source or data.is_autopilot_continuation):
        conversation.is_idle, conversation.likely_end = False, None  # Copilot goes on by itself.
    elif record.type == "user.message":
        _read_prompt(data, at, conversation)
    elif record.type == "assistant.message":
        conversation.reply(text(data.content) or "", at)
        conversation.model_id, conversation.likely_end = text(data.model), ANSWERED
        for call in objects_in(data.tool_requests):
            name = text(call.get("name")) or ""
            conversation.begin_call(text(call.get("toolCallId")), name, object_at(call, "arguments"))
    elif record.type == "tool.user_requested":
        arguments = parse_object(bytes(data.arguments)) or {}
        users_commands[data.tool_call_id] = text(arguments.get("command")) or ""
    elif record.type == "tool.execution_complete":
        _read_result(data, users_commands.pop(data.tool_call_id, None), conversation)
    elif record.type == "skill.invoked":
        conversation.add(Procedure(text(data.name) or "", text(data.content) or ""))
    elif record.type == "session.usage_record":
        if (usage := object_at(data.usage)).get("interactionType") == "conversation-agent":
            conversation.count_tokens(usage.get("inputTokens"), usage.get("maxPromptTokens"))
    elif record.type == "session.compaction_complete" and data.success:
        conversation.compact(text(data.summary_content), data.post_compaction_tokens)
    elif record.type == "session.error":
        error = " ".join(filter(None, (text(data.message), text(data.error_code))))
        is_spent = data.error_type == "quota" or data.error_code == "user_weekly_rate_limited"
        conversation.fail(error, at, status=count(data.status_code), kind="limit" if is_spent else None)
    elif record.type == "session.shutdown":
        conversation.is_idle = True
    elif record.type == "abort":
        conversation.end_turn(INTERRUPTED)
    elif record.type in ("session.start", "session.resume", "session.context_changed"):
        conversation.work_in(text(data.cwd) or text(object_at(data.context).get("cwd")))


def _read_prompt(data: _Data, at: float | None, conversation: GaugedConversation) -> None:
    if not (prompt := (text(data.content) or "").strip()):
        return
    if data.delivery == "steering":
        conversation.queue_prompt(prompt, at)
    else:
        conversation.begin_turn(prompt, at)
    paths = (text(attachment.get("path")) for attachment in objects_in(data.attachments))
    conversation.events.extend(Mention(path) for path in paths if path)
    # A hook's context shows only in the prompt as it was sent, in a reminder after the user's words.
    added = (text(data.transformed_content) or "").partition(prompt)[2].partition("<system_reminder>\n")[2]
    if added and prompt.startswith(OUR_MARK):
        conversation.add(Carried(added.rpartition("\n</system_reminder>")[0]))


def _read_result(data: _Data, users_command: str | None, conversation: GaugedConversation) -> None:
    error, shell = object_at(data.error), object_at(data.shell_execution)
    exit_code = count(shell.get("exitCode")) or (0 if shell.get("exitCode") == 0 else None)
    if users_command:
        printed = text(error.get("message")) or _output(data.result)
        conversation.add(UserCommand.of(users_command, printed, exit_code))
        return
    outcome: Outcome = "failed" if error or exit_code else "ok"
    if error.get("code") in ("denied", "rejected"):
        outcome = "declined"
    output = text(error.get("message")) or Deferred(data.result, _output)
    call = conversation.open_calls.get(data.tool_call_id)
    may_go_on = call and call.tool.kind in ("command", "subagent") and exit_code is None
    if may_go_on and (started := _IN_BACKGROUND.match(_output(data.result))):
        conversation.move_to_background(data.tool_call_id, started[1])
    elif conversation.background_calls and (call is None or call.name.startswith("read_")):
        _read_background_result(_output(data.result), conversation)
    conversation.end_call(data.tool_call_id, outcome, output, exit_code, _edits(data) or "edited")


def _read_background_result(output: str, conversation: GaugedConversation) -> None:
    """Background work ends with a `read_bash` or `read_agent`, which Copilot calls if the model does not."""
    if ended := _SHELL_ENDED.search(output[-200:]):
        conversation.end_background(ended[1], "failed" if int(ended[2]) else "ok", output, int(ended[2]))
    elif ended := _AGENT_ENDED.match(output):
        conversation.end_background(ended[2], "failed" if ended[1] == "failed" else "ok", output)


def _output(result: Raw) -> str:
    return text((parse_object(bytes(result)) or {}).get("content")) or ""


def _edits(data: _Data) -> list[Edit]:
    changes = ((text(each.get("path")), str(each.get("kind"))) for each in objects_in(data.file_edits))
    return [Edit(path, _EDIT_ACTIONS.get(kind, "edited")) for path, kind in changes if path]


def _read_todos(session: Session) -> Iterator[Event]:
    """The model keeps its todos with SQL, so the log has only statements, and the database has the list."""
    database = Path(session.path).absolute().with_name("session.db")
    if not os.path.isfile(database):
        return
    import sqlite3

    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as db:
        rows = db.execute("SELECT title, replace(status, 'done', 'completed') FROM todos ORDER BY rowid")
        if items := [(str(title), str(status)) for title, status in rows]:
            yield todo_list(items)


def _read_events(session: Session) -> Iterator[Event]:
    return chain(READER.read_events(session), _read_todos(session))


READER = Reader(
    decoder=Decoder(_Record),
    tools=_TOOLS,
    new_pass=lambda: partial(_read_record, {}),
    compaction=Compaction(share=0.8),  # The default of `backgroundCompactionThreshold` in Copilot's SDK.
)
_HEADER = FirstRecord(when={"type": ["session.start"]}, id="data.sessionId", folder="data.context.cwd")
SESSIONS = SessionFiles("copilot", ("session-state/{id}/events.jsonl",), _HEADER.read_header, _read_events)
