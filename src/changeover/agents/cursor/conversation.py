"""A transcript's records as events. They hold tool calls but no results, so no command has an outcome."""

import re
from collections.abc import Iterator

from msgspec.json import Decoder

from changeover.agents.cursor.live import is_answer
from changeover.agents.fields import object_at, objects_in, text
from changeover.agents.protocols import Json
from changeover.agents.shared.transcribing import todo_list
from changeover.events import CutOff, Edit, Event, Plan, Prompt, Reply, Skipped, TurnEnd
from changeover.storage.stream import read_records
from changeover.tasks import Session

_RECORD = Decoder(Json)
_OPEN, _CLOSE = "<user_query>", "</user_query>"
_WRITING_TOOLS = ("Write", "StrReplace", "Edit", "MultiEdit", "EditNotebook")
_PATCHED = re.compile(r"^\*\*\* (Add|Update|Delete) File: ([^\r\n]+)", re.MULTILINE)


def read_events(session: Session) -> Iterator[Event]:
    calls: list[Json] = []  # those that nothing has followed yet
    todos: dict[str, Json] = {}
    for record in read_records(session.path, _RECORD):
        if record is None:
            yield Skipped(1)
        elif is_cursors(record):
            events = list(_record_events(record))
            is_cut_off = events == [TurnEnd("interrupted")] or record.get("role") == "user"
            for call in calls:
                yield from [_cut_off(call)] if is_cut_off else _results(call, todos)
            calls = [block for block in _blocks(record) if block.get("type") == "tool_use"]
            yield from events
    yield from map(_cut_off, calls)


def is_cursors(record: Json) -> bool:
    is_message = record.get("role") in ("user", "assistant") and "content" in object_at(record, "message")
    return record.get("type") == "turn_ended" or (is_message and "type" not in record)


def _record_events(record: Json) -> Iterator[Event]:
    texts = (text(block.get("text")) for block in _blocks(record) if block.get("type") == "text")
    words = "\n\n".join(filter(None, texts))
    if record.get("type") == "turn_ended":
        yield _turn_end(record)
    elif record.get("role") == "user":
        if typed := _typed(words):
            yield Prompt(typed)
    else:
        # The mark stands where the model's reasoning was.
        if reply := words.rstrip().removesuffix("[REDACTED]").strip():
            yield Reply(reply)
        if reply and is_answer(record):
            yield TurnEnd("answered")


def _blocks(record: Json) -> list[Json]:
    content = object_at(record, "message").get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else objects_in(content)


def _typed(words: str) -> str:
    """Cursor wraps what the user typed, and puts its own tags around that."""
    _, opened, rest = words.partition(_OPEN)
    if opened:
        return (rest.rpartition(_CLOSE)[0] or rest).strip()
    words = words.strip()
    return "" if words.startswith("<") and words.endswith(">") else words


def _turn_end(record: Json) -> TurnEnd:
    status, error = record.get("status"), text(record.get("error"))
    if status == "aborted" or "User aborted" in (error or ""):
        return TurnEnd("interrupted")
    return TurnEnd("answered") if status == "success" else TurnEnd("failed", error)


def _cut_off(call: Json) -> CutOff:
    subjects = (text(object_at(call, "input").get(key)) for key in ("command", "path", "description"))
    return CutOff(text(call.get("name")) or "tool", next(filter(None, subjects), ""))


def _results(call: Json, todos: dict[str, Json]) -> Iterator[Event]:
    name, given = call.get("name"), object_at(call, "input")
    path = text(given.get("path")) or text(given.get("file_path")) or text(given.get("target_notebook"))
    if path and (name in _WRITING_TOOLS or name == "Delete"):
        yield Edit(path, "deleted" if name == "Delete" else "edited")
    elif name == "ApplyPatch":
        patch = next(filter(None, map(text, [call.get("input"), *given.values()])), "")
        for verb, file in _PATCHED.findall(patch):
            yield Edit(file, "created" if verb == "Add" else "deleted" if verb == "Delete" else "edited")
    elif name == "TodoWrite":
        if not given.get("merge"):
            todos.clear()
        for item in objects_in(given.get("todos")):
            todos.setdefault(str(item.get("id") or item.get("content")), {}).update(item)
        yield todo_list((text(todo.get("content")) or "", str(todo.get("status"))) for todo in todos.values())
    elif name == "CreatePlan" and (plan := text(given.get("plan"))):
        yield Plan(plan, approved=False)
