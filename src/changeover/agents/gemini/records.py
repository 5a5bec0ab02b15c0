"""The parts of Gemini CLI's records that we read, and which of their words are the user's.

The oldest format that we read is the one JSON object that came before the log of operations.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from changeover.agents.gemini import log
from changeover.agents.gemini.live import ATTACHMENTS
from changeover.core.events import UserCommand
from changeover.system.files import read_bytes
from changeover.system.stream import decode, read_records

_RAN_BY_USER = "I ran the following shell command:"
# What Gemini CLI writes in the user's role (0.72.0).
_NOT_TYPED = (
    "<session_context>",
    "This is the Gemini CLI. We are setting up the context",
    _RAN_BY_USER,
    "System: Please continue.",
    "System: Potential loop detected.",
    "[System: You ",
    "### [System Note:",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
)
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
_USERS_COMMAND = re.compile(
    rf"{_RAN_BY_USER}\n```sh\n(.*?)\n```\n\nThis produced the following result:\n```\n(.*)", re.DOTALL
)
# What a hook says has its angle brackets escaped.
_HOOK_CONTEXT = re.compile(r"\A<hook_context>[^<]*</hook_context>\s*")


class InlineData(Struct, rename="camel", gc=False):
    mime_type: str = ""
    data: str = ""


class Part(Struct, gc=False):
    text: str = ""
    thought: bool | str = False
    inline_data: InlineData | None = field(name="inlineData", default=None)


class ToolCall(Struct, rename="camel", gc=False):
    id: str = ""
    name: str = ""
    args: dict[str, Any] = {}
    status: str = ""
    result: Raw = Raw(b"[]")
    result_display: Any = None


class Record(Struct, rename="camel", gc=False):
    """A message, an operation on earlier messages, or the header."""

    id: str = ""
    type: str = ""
    timestamp: str | None = None
    content: str | list[Part | str] | None = None
    display_content: str | list[Part | str] | None = None
    tokens: dict[str, Any] | None = None
    tool_calls: list[ToolCall] = []
    messages: "list[Record] | None" = None
    set: "Record | None" = field(name="$set", default=None)
    rewind_to: str | None = field(name="$rewindTo", default=None)


_DECODER = Decoder(Record)


def read_session(path: str) -> Iterator[Record | None]:
    """None stands for a record that is damaged."""
    if "messages" in log.header(path):
        return iter([decode(read_bytes(path) or b"", _DECODER)])
    return read_records(path, _DECODER)


def texts_of(content: str | list[Part | str] | None) -> list[str]:
    parts = [content] if isinstance(content, str) else content or []
    texts = (part if isinstance(part, str) else "" if part.thought else part.text for part in parts)
    return list(filter(None, texts))


def typed_text(message: Record) -> str | None:
    sent = sent_text(message)
    has_attachments = f"\n{ATTACHMENTS}" in "".join(texts_of(message.content))
    shown = _HOOK_CONTEXT.sub("", "".join(texts_of(message.display_content)))
    if not sent.strip() or sent.lstrip().startswith(_NOT_TYPED):
        return None
    if shown and (has_attachments or shown.startswith("/")):
        return shown.partition(f"\n{ATTACHMENTS}")[0]
    # A hook that refuses the turn's end sends its reason as a prompt, and the last real one is shown.
    return None if shown and shown.strip() not in sent else sent


def sent_text(message: Record) -> str:
    """Return a prompt as the model got it, without what hooks and attached files added."""
    parts = (_HOOK_CONTEXT.sub("", part) for part in texts_of(message.content))
    return "".join(parts).partition(f"\n{ATTACHMENTS}")[0]


def users_command(message: Record) -> UserCommand | None:
    found = _USERS_COMMAND.fullmatch("".join(texts_of(message.content)))
    return UserCommand.of(found[1], found[2].removesuffix("\n```")) if found else None


def attached_files(message: Record) -> list[tuple[str, str]]:
    """Return the name and the content of each file that a prompt brought in with `@`."""
    parts = pairwise(texts_of(message.content))
    lead = "\nContent from @"
    return [(label[len(lead) :].rstrip(":\n"), content) for label, content in parts if label.startswith(lead)]


def image_urls(message: Record) -> list[str]:
    parts = message.content if isinstance(message.content, list) else ()
    inline = (part.inline_data for part in parts if isinstance(part, Part) and part.inline_data)
    return [
        f"data:{each.mime_type};base64,{each.data}" for each in inline if each.mime_type.startswith("image/")
    ]


def summary_in(message: Record, following: Record | None) -> str | None:
    """The model writes a summary as it likes, but the CLI always acknowledges it in the same words."""
    words = "".join(texts_of(message.content))
    is_acknowledged = following and not following.tokens and texts_of(following.content) == [_ACKNOWLEDGEMENT]
    if not (is_acknowledged or words.startswith("<state_snapshot>")) or words.startswith(_NOT_TYPED):
        return None
    return words.rpartition("<state_snapshot>")[2].partition("</state_snapshot>")[0].strip()
