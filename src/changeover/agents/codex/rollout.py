"""A Codex rollout's header and lines, whichever format it is in and however many files it spans.

The oldest format that we read is the one before 0.39, which has bare items and no events.
"""

import os
from collections.abc import Iterator
from itertools import chain, islice, takewhile
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from changeover.system.stream import decode, read_records

_OPENING_RECORDS = 20
_BARE = "bare"
_FOLDERS = ("sessions", "archived_sessions")
_NAME_BEFORE_ID = len("rollout-2027-01-02T16-54-27-")


class Part(Struct, gc=False):
    text: str = ""
    image_url: Raw = Raw()


class Change(Struct, gc=False):
    type: str = "update"
    move_path: str | None = None


class Provenance(Struct, gc=False):
    content_item_kinds: tuple[str, ...] = ()


class Failure(Struct, gc=False):
    message: str = ""


class ThreadGoal(Struct, gc=False):
    objective: str = ""
    status: str = "active"


class Payload(Struct, gc=False):
    """The payload of any record, or an item inside one."""

    type: str = ""
    id: str | None = None
    role: str = ""
    content: tuple[Part, ...] | str | None = None
    name: str = ""
    arguments: str | dict[str, Any] | None = None
    input: str = ""
    call_id: str | None = None
    output: Raw = Raw(b"null")
    provenance: Provenance | None = field(default=None, name="internal_chat_message_metadata_passthrough")
    item: "Payload | None" = None
    message: str = ""
    text: str = ""
    cwd: str | None = None
    command: str | tuple[str, ...] = ""
    action: dict[str, Any] | None = None
    status: str | None = None
    aggregated_output: Raw = Raw(b'""')
    exit_code: int | None = None
    source: str | dict[str, Raw] | None = None
    changes: dict[str, Change] | None = None
    success: bool | None = None
    error: Failure | str | None = None
    kind: str | None = None
    num_turns: int = 0
    agent_thread_id: str | None = None
    agent_path: str | None = None
    author: str | None = None
    goal: ThreadGoal | None = None
    server: str = ""
    tool: str = ""
    result: Raw = Raw(b"null")
    query: str = ""


class Line(Struct, gc=False):
    timestamp: str | None = None
    ordinal: int | None = None
    type: str = ""
    payload: Payload | None = None


class HistoryBase(Struct, gc=False):
    thread_id: str = ""
    end_ordinal_exclusive: int = 0


class Meta(Struct, gc=False):
    """A `session_meta` line or its payload, or the bare first line of the oldest format."""

    type: str = ""
    payload: "Meta | None" = None
    id: str = ""
    timestamp: str | None = None
    instructions: Raw = Raw()
    cwd: str | None = None
    source: str | dict[str, Raw] | None = None
    thread_source: str | None = None
    parent_thread_id: str | None = None
    history_base: HistoryBase | None = None
    subagent_history_start_ordinal: int | None = None
    """Where a forked subagent's own lines begin."""


class Answer(Struct, gc=False):
    answers: tuple[str, ...] = ()


class JsonOutput(Struct, gc=False):
    """A tool's output, where that is JSON."""

    output: str = ""
    exit_code: int | None = None
    metadata: "JsonOutput | None" = None
    answers: dict[str, Answer] | None = None
    agent_id: str | None = None
    task_name: str | None = None


LINE = Decoder(Line)
PAYLOAD = Decoder(Payload)
META = Decoder(Meta)
ARGUMENTS = Decoder(dict[str, Any])
JSON_OUTPUT = Decoder(JsonOutput)
PART = Decoder(Part)
TEXT = Decoder(str)
OUTPUT: Decoder[str | tuple[Raw, ...] | None] = Decoder(str | tuple[Raw, ...] | None)


def texts_of(content: tuple[Part, ...] | str | None) -> list[str]:
    return [content] if isinstance(content, str) else [part.text for part in content or () if part.text]


def text_of(content: tuple[Part, ...] | str | None) -> str:
    if isinstance(content, tuple) and len(content) == 1:
        return content[0].text.strip()
    return "\n".join(texts_of(content)).strip()


def decoded_text(value: Raw) -> str:
    return decode(value, TEXT) or ""


def read_meta(path: str) -> Meta | None:
    """Return the header: None if the file is no rollout, and an empty one if the rollout has lost its own."""
    for line in filter(None, islice(read_records(path, META), _OPENING_RECORDS)):
        if line.payload and line.type == "session_meta":
            return line.payload
        if line.payload and line.type in ("response_item", "event_msg", "turn_context"):
            return Meta(cwd=line.payload.cwd)
        if line.id and line.timestamp and len(line.instructions) and not line.type:
            return Meta(type=_BARE, id=line.id)
    return None


def read_lines(path: str) -> Iterator[Line | None]:
    """Read the whole thread. In 0.177.4 a rewind or a fork starts a new file, which names what it keeps."""
    meta = read_meta(path)
    if meta and meta.type == _BARE:
        # The oldest format is bare items, with no envelope and no events.
        return (Line(payload=item) if item else None for item in read_records(path, PAYLOAD))
    parts, paths, end = [read_records(path, LINE)], {path}, float("inf")
    while meta and (base := meta.history_base):
        earlier = base_file(path, base.thread_id)
        if earlier is None or earlier in paths:
            parts.append(iter([None]))
            break
        paths.add(earlier)
        end = min(end, base.end_ordinal_exclusive)
        parts.append(_lines_before(earlier, end))
        meta = read_meta(earlier)
    return chain.from_iterable(reversed(parts))


def read_subagent_lines(path: str) -> Iterator[Line | None]:
    """Read a subagent's lines, without the copy of its parent's history that a forked one opens with."""
    start = (read_meta(path) or Meta()).subagent_history_start_ordinal or 0
    return (line for line in read_records(path, LINE) if line and not 0 < (line.ordinal or 0) < start)


def _lines_before(path: str, end: float) -> Iterator[Line | None]:
    return takewhile(lambda line: line is None or (line.ordinal or 0) < end, read_records(path, LINE))


def files_near(path: str, thread_id: str) -> Iterator[str]:
    """Yield a thread's files that are beside the rollout at `path`, and then those anywhere in its home."""
    folder = os.path.dirname(os.path.abspath(path))
    yield from _files_under(folder, thread_id, depth=0)
    for _ in range(4):
        folder, name = os.path.split(folder)
        if name in _FOLDERS:
            for each in _FOLDERS:
                yield from _files_under(os.path.join(folder, each), thread_id, depth=3)


def base_file(path: str, base_id: str) -> str | None:
    """Return the file whose history the rollout at `path` continues."""
    files = files_near(path, base_id)
    return next((file for file in files if _ids(os.path.basename(file))[-1] == base_id), None)


def _files_under(folder: str, thread_id: str, depth: int) -> Iterator[str]:
    """Names begin with a date, so in reverse order the latest comes first."""
    try:
        names = sorted(os.listdir(folder), reverse=True)
    except OSError:
        return
    for name in names:
        if name.endswith((".jsonl", ".jsonl.zst")):
            if thread_id in name and thread_id in _ids(name):
                yield os.path.join(folder, name)
        elif depth:
            yield from _files_under(os.path.join(folder, name), thread_id, depth - 1)


def _ids(name: str) -> list[str]:
    """A thread's first file is named by its id, and a later one by `<thread id>_<its own id>`."""
    return name.partition(".")[0][_NAME_BEFORE_ID:].split("_")
