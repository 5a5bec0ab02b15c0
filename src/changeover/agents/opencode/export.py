"""A file that `opencode export` wrote: one session, as one JSON object."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from changeover.core.errors import UserError
from changeover.core.tasks import Session
from changeover.fastpath.values import object_at, objects_in, parse_object
from changeover.system.files import read_bytes, stamp
from changeover.system.stored import Json

_LARGEST_BYTES = 256 << 20
_OPENING = re.compile(rb'\s*\{\s*"info"\s*:\s*\{.*?"id"\s*:\s*"(ses_\w+)"', re.DOTALL)


def id_in(opening: bytes) -> str | None:
    """The session's id, if these are the first bytes of an export."""
    match = _OPENING.match(opening.removeprefix(b"\xef\xbb\xbf"))
    return match[1].decode() if match else None


def details(session: Session) -> Json:
    return object_at(_document(session.path), "info")


def headers(session: Session, *, newest_first: bool) -> Iterator[Json]:
    found = [header for header, _ in messages(session)]
    return reversed(found) if newest_first else iter(found)


def messages(session: Session) -> Iterator[tuple[Json, list[Json]]]:
    """A file that was cut short comes as one damaged message."""
    undone = object_at(details(session), "revert").get("messageID")
    entries = objects_in(_document(session.path).get("messages", [{}]))
    found = ((object_at(entry, "info"), objects_in(entry.get("parts"))) for entry in entries)
    return takewhile(lambda message: not undone or message[0].get("id") != undone, found)


def _document(path: str) -> Json:
    return _parsed(path, *version) if (version := stamp(path)) else {}


@lru_cache(maxsize=1)
def _parsed(path: str, *_version: int) -> Json:
    if os.path.getsize(path) > _LARGEST_BYTES:
        raise UserError(f"{path} is over {_LARGEST_BYTES >> 20} MB. Name its session with --session instead.")
    return parse_object(read_bytes(path) or b"") or {}
