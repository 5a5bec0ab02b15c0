"""The parts of a session's records that we read. Everything else is passed over undecoded."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field
from msgspec.json import Decoder

from changeover.agents.gemini import log
from changeover.storage.files import read_bytes
from changeover.storage.stream import decode, read_records


class Part(Struct, gc=False):
    text: str = ""
    thought: bool | str = False


class ToolCall(Struct, rename="camel", gc=False):
    id: str = ""
    name: str = ""
    args: dict[str, Any] = {}
    status: str = ""
    result: Any = None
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
