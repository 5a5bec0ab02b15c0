"""Reads the files in a Grok Build session's folder."""

import mmap
import os
from collections.abc import Iterable, Iterator

from msgspec import Struct

from changeover.fastpath.transcripts import SEARCH_LIMIT_BYTES
from changeover.fastpath.values import epoch_seconds, object_at, parse_object, text
from changeover.system.stored import Json

UPDATES, SIGNALS, SUMMARY = "updates.jsonl", "signals.json", "summary.json"
_DOCUMENT_LIMIT_BYTES = 1 << 20


class Update(Struct, frozen=True, kw_only=True):
    """One line of `updates.jsonl`."""

    kind: str | None
    body: Json
    meta: Json
    at: float | None


def updates(records: Iterable[Json]) -> Iterator[Update]:
    for record in records:
        body, meta = object_at(record, "params", "update"), object_at(record, "params", "_meta")
        at = epoch_seconds(meta.get("agentTimestampMs")) or epoch_seconds(record.get("timestamp"))
        yield Update(kind=text(body.get("sessionUpdate")), body=body, meta=meta, at=at)


def latest(path: str, kind: str) -> tuple[Json, int]:
    """Return the last update of a rare kind and the offset at which it ends, or `({}, 0)`."""
    if not (os.path.isfile(path) and os.path.getsize(path)):
        return {}, 0
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = len(data)
        while (found := data.rfind(f'"{kind}"'.encode(), max(0, len(data) - SEARCH_LIMIT_BYTES), start)) >= 0:
            start, end = data.rfind(b"\n", 0, found) + 1, data.find(b"\n", found) + 1 or len(data)
            body = object_at(parse_object(data[start:end]), "params", "update")
            if body.get("sessionUpdate") == kind:
                return body, end
    return {}, 0


def document(path: str) -> Json:
    """Read a small JSON file. One that is missing or half written counts as empty."""
    if not os.path.isfile(path):
        return {}
    with open(path, "rb") as file:
        return parse_object(file.read(_DOCUMENT_LIMIT_BYTES)) or {}


def holds_signals(path: str) -> bool:
    return bool(document(path).keys() & {"contextTokensUsed", "contextWindowTokens"})


def beside(path: str, *names: str) -> str:
    return os.path.join(os.path.dirname(path), *names)


def in_home(path: str, *names: str) -> str:
    """A file of the account that holds `sessions/<folder>/<id>/updates.jsonl`, or "" for a stray copy."""
    home, name = os.path.split(os.path.dirname(os.path.dirname(os.path.dirname(path))))
    return os.path.join(home, *names) if name == "sessions" else ""
