"""pi's sessions: a file for each, whose entries form a tree."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from changeover.agents.engine.conversation import ANSWERED, INTERRUPTED, Conversation
from changeover.agents.engine.fields import epoch_seconds, object_at, objects_in, text
from changeover.agents.engine.sessions import Header, SessionFiles
from changeover.agents.engine.tools import Tool
from changeover.core.events import (
    Carried,
    Deferred,
    Event,
    Image,
    Procedure,
    Prompt,
    Rewind,
    Summary,
    TurnEnd,
)
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import first_records
from changeover.system.stored import Json
from changeover.system.stream import decode, read_records

_TOOLS = {
    **dict.fromkeys(("bash", "powershell"), Tool("command", "command")),
    **dict.fromkeys(("edit", "write"), Tool("edit", "path")),
    **dict.fromkeys(("grep", "find"), Tool("search", "pattern", place="path")),
    "ls": Tool("search", "path"),
    "read": Tool("read", "path"),
}
_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]+">\n(.*?)\n</skill>(?:\n\n(.+))?', re.DOTALL)
_EXIT_CODE = re.compile(r"Command exited with code (\d{1,10})\Z")
_ANY_VALUE: Decoder[Any] = Decoder()


class _Message(Struct, rename="camel"):
    role: str = ""
    content: Raw = Raw()
    stop_reason: str = ""
    error_message: Any = None
    tool_call_id: str = ""
    is_error: bool = False


class _Entry(Struct, rename="camel"):
    type: str = ""
    id: str | None = None
    parent_id: str | None = None
    timestamp: Any = None
    cwd: Any = None
    summary: Any = None
    custom_type: Any = None
    content: Any = None
    message: _Message = field(default_factory=_Message)


class _Branch:
    """Counts the turns on the way to each entry. After `/tree`, the next entry's parent is an earlier one."""

    def __init__(self) -> None:
        self.turns = 0
        self.turns_at: dict[str | None, int] = {}
        self.is_at_work = False


def _read_entry(branch: _Branch, entry: _Entry, conversation: Conversation) -> None:
    if (kept := branch.turns_at.get(entry.parent_id, branch.turns)) < branch.turns:
        conversation.leave_turn()
        conversation.add(Rewind(branch.turns - kept))
        branch.turns, branch.is_at_work = kept, False
    message, at = entry.message, epoch_seconds(entry.timestamp)
    if message.role == "user":
        _read_prompt(message, at, branch, conversation)
    elif message.role == "assistant":
        _read_reply(message, at, conversation)
        branch.is_at_work = message.stop_reason == "toolUse"
    elif message.role == "toolResult" and message.is_error:
        output = _words(message.content)
        code = _EXIT_CODE.search(output)
        is_cut_off = output.endswith(("Command aborted", "Operation aborted"))
        conversation.end_call(
            message.tool_call_id,
            "cut_off" if is_cut_off else "failed",
            output,
            int(code[1]) if code else None,
        )
    elif message.role == "toolResult":
        conversation.end_call(message.tool_call_id, "ok", Deferred(message.content, _words))
    elif entry.type == "compaction" and (summary := text(entry.summary)):
        conversation.add(Summary(summary))
    elif entry.custom_type == "changeover" and (context := text(entry.content)):
        conversation.add(Carried(context))
    elif entry.type == "session":
        conversation.work_in(text(entry.cwd))
    if entry.id:
        branch.turns_at[entry.id] = branch.turns


def _read_prompt(message: _Message, at: float | None, branch: _Branch, conversation: Conversation) -> None:
    prompt = _words(message.content).strip()
    if skill := _SKILL.fullmatch(prompt):
        prompt = f"/skill:{skill[1]} {skill[3] or ''}".strip()
    if not prompt:
        return
    # pi puts a prompt that was typed mid-turn after the results of the calls then under way.
    if branch.is_at_work and not conversation.open_calls:
        conversation.add(Prompt(prompt, at, "queued"))
    else:
        conversation.begin_turn(prompt, at)
        branch.turns += 1
    if skill:
        conversation.add(Procedure(skill[1], skill[2]))
    for block in _blocks(message.content, "image"):
        conversation.add(Image(f"data:{block.get('mimeType')};base64,{block.get('data')}"))


def _read_reply(message: _Message, at: float | None, conversation: Conversation) -> None:
    conversation.reply(_words(message.content), at)
    if message.stop_reason == "aborted":
        conversation.end_turn(INTERRUPTED)
        return
    # pi may retry after an error, so it ends the turn only if nothing follows.
    has_failed = message.stop_reason == "error"
    conversation.likely_end = TurnEnd("failed", text(message.error_message)) if has_failed else ANSWERED
    for call in () if has_failed else _blocks(message.content, "toolCall"):
        conversation.begin_call(
            text(call.get("id")), text(call.get("name")) or "", object_at(call, "arguments")
        )


def _blocks(content: Raw, kind: str) -> list[Json]:
    value = decode(content, _ANY_VALUE)
    blocks = [{"type": "text", "text": value}] if isinstance(value, str) else objects_in(value)
    return [block for block in blocks if block.get("type") == kind]


def _words(content: Raw) -> str:
    return "\n".join(text(block.get("text")) or "" for block in _blocks(content, "text"))


def _read_events(session: Session) -> Iterator[Event]:
    return Conversation(_TOOLS).read(
        read_records(session.path, Decoder(_Entry)), partial(_read_entry, _Branch())
    )


def _read_header(path: str) -> Header | None:
    first = next(first_records(path), {})
    session_id, folder = text(first.get("id")), text(first.get("cwd"))
    return Header(session_id, folder) if first.get("type") == "session" and session_id and folder else None


SESSIONS = SessionFiles("pi", ("sessions/*/*_{id}.jsonl",), _read_header, _read_events)
