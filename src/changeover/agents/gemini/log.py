"""The two ends of a session: a log of operations, or in older releases one JSON object."""

import os
from collections.abc import Iterator

from changeover.fastpath.transcripts import first_records, last_records
from changeover.fastpath.values import object_at, objects_in, parse_object, text
from changeover.system.files import read_bytes, read_text
from changeover.system.stored import Json

CANCELLED = "Request cancelled."
API_ERROR = "[API Error"
_HEADER_BYTES = 16 << 10


def folder_of(path: str) -> str:
    """Gemini CLI's own folder for a session's project: `<home>/tmp/<project>`, which has `chats`."""
    return os.path.dirname(os.path.dirname(path))


def project_of(folder: str) -> str | None:
    return (read_text(os.path.join(folder, ".project_root")) or "").strip() or None


def header(path: str) -> Json:
    """Return the header, which is empty if the file is no session. In the older format it has `messages`."""
    first = next(first_records(path, limit_bytes=_HEADER_BYTES), None)
    if first is None and _opens_like_a_session(path):
        first = parse_object(read_bytes(path) or b"")
    return first if first and text(first.get("sessionId")) and "projectHash" in first else {}


def first_replies(path: str, head: Json) -> Iterator[Json]:
    for record in [head] if "messages" in head else first_records(path, b'"tokens"'):
        yield from objects_in(object_at(record, "$set").get("messages", record.get("messages", [record])))


def last_messages(path: str, head: Json) -> Iterator[Json]:
    """The messages that still stand, newest first. A compression leaves none from before it."""
    rewound_to, removed = None, set[str]()
    for record in [head] if "messages" in head else last_records(path):
        whole = object_at(record, "$set").get("messages", record.get("messages"))
        for message in reversed(objects_in([record] if whole is None else whole)):
            if rewound_to:
                rewound_to = None if message.get("id") == rewound_to else rewound_to
            elif text(message.get("id")) in removed:
                if "tokens" in message:
                    return
            elif "type" in message:
                yield message
        if whole is not None:
            return
        rewound_to = rewound_to or text(record.get("$rewindTo"))
        ids = object_at(record, "$patch").get("removeIds")
        removed.update(map(str, ids if isinstance(ids, list) else ()))


def texts_of(content: object) -> list[str]:
    """Content is a string or a list of parts. Private reasoning is left out."""
    if isinstance(content, str):
        return [content]
    return [
        part["text"] for part in objects_in(content) if text(part.get("text")) and not part.get("thought")
    ]


def _opens_like_a_session(path: str) -> bool:
    try:
        with open(path, "rb", buffering=0) as file:
            return b'"projectHash"' in file.read(_HEADER_BYTES)
    except (OSError, ValueError):  # The latter for a path that no file can have.
        return False
