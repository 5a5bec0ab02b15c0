"""pi's sessions: a file for each, whose entries form a tree."""

import re
from functools import partial
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from changeover.agents.engine.conversation import ANSWERED, INTERRUPTED, blocks_in, words_in
from changeover.agents.engine.reader import FirstRecord, GaugedConversation, Reader
from changeover.agents.engine.sessions import SessionFiles
from changeover.agents.engine.tables import Compaction
from changeover.agents.engine.tools import Tool
from changeover.core.events import Carried, Deferred, Image, Procedure, Reply, Rewind, UserCommand
from changeover.fastpath.values import epoch_seconds, object_at, pick, text
from changeover.system.stream import decode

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
    timestamp: Any = None
    provider: Any = None
    model: Any = None
    usage: Any = None
    command: str = ""
    output: str = ""
    exit_code: int | None = None
    exclude_from_context: bool = False
    """The user ran the command with `!!`, to keep it from the model."""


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


def _read_entry(branch: _Branch, entry: _Entry, conversation: GaugedConversation) -> None:
    if (kept := branch.turns_at.get(entry.parent_id, branch.turns)) < branch.turns:
        conversation.leave_turn()
        conversation.add(Rewind(branch.turns - kept))
        branch.turns, branch.is_at_work = kept, False
    message, at = entry.message, epoch_seconds(entry.timestamp or entry.message.timestamp)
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
    elif message.role == "bashExecution" and not message.exclude_from_context:
        conversation.add(UserCommand.of(message.command, message.output, message.exit_code))
    elif entry.type == "compaction":
        conversation.compact(text(entry.summary))
    elif entry.custom_type == "changeover" and (context := text(entry.content)):
        conversation.add(Carried(context))
    elif entry.type == "session":
        conversation.work_in(text(entry.cwd))
    if entry.id:
        branch.turns_at[entry.id] = branch.turns


def _read_prompt(
    message: _Message, at: float | None, branch: _Branch, conversation: GaugedConversation
) -> None:
    content = decode(message.content, _ANY_VALUE)
    prompt = words_in(content).strip()
    if skill := _SKILL.fullmatch(prompt):
        prompt = f"/skill:{skill[1]} {skill[3] or ''}".strip()
    if not prompt:
        return
    # pi puts a prompt that was typed mid-turn after the results of the calls then under way.
    if branch.is_at_work and not conversation.open_calls:
        conversation.queue_prompt(prompt, at)
    else:
        conversation.begin_turn(prompt, at)
        branch.turns += 1
    if skill:
        conversation.add(Procedure(skill[1], skill[2]))
    for block in blocks_in(content, "image"):
        conversation.add(Image(f"data:{block.get('mimeType')};base64,{block.get('data')}"))


def _read_reply(message: _Message, at: float | None, conversation: GaugedConversation) -> None:
    content = decode(message.content, _ANY_VALUE)
    provider, words = text(message.provider), words_in(content).strip()
    prefix = f"{provider.lower()}/" if provider else ""
    conversation.count_tokens(pick(message.usage, "input+cacheRead+cacheWrite"))
    if message.stop_reason in ("aborted", "error"):
        if words:  # Part of a response is no sign that there is quota.
            conversation.add(Reply(words, at))
        if message.stop_reason == "aborted":
            conversation.end_turn(INTERRUPTED)
        else:
            # pi retries even a usage limit, for about 15 seconds. One provider's limit leaves the others.
            conversation.fail(text(message.error_message), at, may_retry=True, scope=prefix or None)
        return
    conversation.reply(words, at)
    conversation.model_id = (model := text(message.model)) and f"{prefix}{model}"
    conversation.likely_end = ANSWERED
    for call in blocks_in(content, "toolCall"):
        conversation.begin_call(
            text(call.get("id")), text(call.get("name")) or "", object_at(call, "arguments")
        )


def _words(content: Raw) -> str:
    return words_in(decode(content, _ANY_VALUE))


READER = Reader(
    decoder=Decoder(_Entry),
    tools=_TOOLS,
    new_pass=lambda: partial(_read_entry, _Branch()),
    # The default of pi's `compaction.reserveTokens`. A session does not say how large its model's window is.
    compaction=Compaction(buffer=16_384),
)
_HEADER = FirstRecord(when={"type": ["session"], "cwd": True}, id="id", folder="cwd")
SESSIONS = SessionFiles("pi", ("sessions/*/*_{id}.jsonl",), _HEADER.read_header, READER.read_events)
