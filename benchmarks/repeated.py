"""A real Claude Code or Codex session, repeated to any size in one of four shapes."""

import json
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

SHAPES = ("as it was", "short turns", "one turn", "huge outputs")
Record = dict[str, Any]

_HUGE_CHARS = 500_000
_ID_FIELD = re.compile(r'("(?:id|call_id|tool_use_id|turn_id|requestId)":"[^"]+)"')
_CLAUDE_ROLES = {"tool_result": "result", "tool_use": "work", "thinking": "work"}
_CODEX_BOUNDARIES = ("user_message", "UserMessage", "task_started", "task_complete", "turn_aborted")


def repeat(source: Path, target: Path, size_bytes: int, shape: str, folder: str, session_id: str) -> None:
    """Write a session of `folder`. Each round has ids of its own, so that no reader can pass over it."""
    with source.open(encoding="utf-8") as lines:
        records = [_moved(json.loads(line), folder, session_id) for line in lines if line.strip()]
    records = [record for record in records if not record.get("isSidechain")]
    first_step = next(i for i, record in enumerate(records) if _role(record) in ("reply", "work"))
    if shape == "huge outputs":
        _inflate(records)
    shaped = [*_shaped(records, shape)]
    opening = records[:first_step] if shape == "one turn" else [r for r in records[:1] if _is_header(r)]
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("w", encoding="utf-8") as file:
        written, parent = 0, None
        for number, (lap, record) in enumerate(_laps(opening, shaped)):
            if "uuid" in record:
                record["parentUuid"], record["uuid"] = parent, f"00000000-0000-4000-8000-{number:012x}"
                parent = record["uuid"]
            line = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
            written += file.write((_ID_FIELD.sub(rf'\1-{lap}"', line) if lap else line) + "\n")
            if written >= size_bytes and number > len(opening):
                return


def _laps(opening: list[Record], body: list[Record]) -> Iterator[tuple[int, Record]]:
    yield from ((0, record) for record in opening)
    for lap in count(1):
        yield from ((lap, record) for record in body)


def _moved(record: Record, folder: str, session_id: str) -> Record:
    for fields in (record, record.get("payload") or {}):
        fields.update(
            {name: new for name, new in (("cwd", folder), ("sessionId", session_id)) if name in fields}
        )
    if _is_header(record):
        record["payload"]["id"] = session_id
    return record


def _is_header(record: Record) -> bool:
    return record.get("type") == "session_meta"


def _shaped(records: list[Record], shape: str) -> Iterator[Record]:
    for record in records:
        role = _role(record)
        is_left_out = (shape, role) == ("one turn", "boundary") or (
            shape == "short turns" and role not in ("boundary", "reply")
        )
        if not is_left_out and not _is_header(record):
            yield record


def _role(record: Record) -> str:
    """`boundary` begins or ends a turn. The others are `reply`, `result` and `work`, or else `other`."""
    kind, payload = record.get("type"), record.get("payload") or {}
    if kind in ("user", "assistant"):
        content = record["message"]["content"]
        block = content[0]["type"] if isinstance(content, list) and content else "text"
        return _CLAUDE_ROLES.get(block, "boundary" if kind == "user" else "reply")
    item = (payload.get("item") or payload).get("type", "")
    if kind in ("turn_context", "compacted") or item in _CODEX_BOUNDARIES or payload.get("role") == "user":
        return "boundary"
    if item in ("agent_message", "AgentMessage") or payload.get("role") == "assistant":
        return "reply"
    return "result" if item.endswith("call_output") else "work" if item.endswith("call") else "other"


def _output_in(record: Record) -> tuple[Record, str]:
    """The object that holds a result's text, and the key of that text."""
    return (
        (record["payload"], "output") if "payload" in record else (record["message"]["content"][0], "content")
    )


def _inflate(records: list[Record]) -> None:
    """Make the longest quarter of the outputs huge, by adding the text of the others among them to each."""
    outputs = [_output_in(record) for record in records if _role(record) == "result"]
    texts = [(at, key) for at, key in outputs if isinstance(at.get(key), str)]
    long = sorted(texts, key=lambda place: -len(place[0][place[1]]))[: len(texts) // 4 + 1]
    pool = "".join(f"\n{at[key]}" for at, key in long)
    for index, (at, key) in enumerate(long):
        start = len(pool) * index // len(long)
        at[key] += (pool * (_HUGE_CHARS // len(pool) + 2))[start : start + _HUGE_CHARS]
