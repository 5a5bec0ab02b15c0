"""The messages of `chat.history`, as events."""

import re
from collections.abc import Iterable, Iterator

from changeover.agents.fields import epoch_seconds, object_at, objects_in, text
from changeover.agents.protocols import Json
from changeover.agents.shared.transcribing import resolve
from changeover.events import Command, CutOff, Disclosure, Edit, Event, Prompt, Reply, TurnEnd
from changeover.redaction.sources import may_disclose

# `isError` stays false when a command fails (2026.9.6).
_EXIT_NOTE = re.compile(r"\s*\(Command exited with code (\d+)\)\s*\Z")
_ENDINGS = {"stop": TurnEnd("answered"), "aborted": TurnEnd("interrupted")}


def events_in(messages: Iterable[Json], folder: str | None) -> Iterator[Event]:
    calls: dict[object, Json] = {}
    for message in messages:
        role, said, at = message.get("role"), _text_of(message), epoch_seconds(message.get("timestamp"))
        if role == "user" and said and _is_typed(message):
            yield from _cut_off(calls)
            yield Prompt(said, at)
        elif role == "assistant" and message.get("stopReason") == "error":
            yield TurnEnd("failed", text(message.get("errorMessage")) or said)
        elif role == "assistant":
            blocks = objects_in(message.get("content"))
            calls |= {block.get("id"): block for block in blocks if block.get("type") == "toolCall"}
            if said:
                yield Reply(said, at)
            if ending := _ENDINGS.get(str(message.get("stopReason"))):
                yield ending
        elif role == "toolResult" and (call := calls.pop(message.get("toolCallId"), None)):
            yield from _outcome(call, message, folder)
    yield from _cut_off(calls)


def _is_typed(message: Json) -> bool:
    """Other sessions and OpenClaw itself also speak in the user's role."""
    return object_at(message, "provenance").get("kind") in (None, "external_user")


def _text_of(message: Json) -> str:
    content = message.get("content")
    parts = (text(block.get("text")) for block in objects_in(content) if block.get("type") == "text")
    return text(content) or "\n".join(filter(None, parts))


def _outcome(call: Json, result: Json, folder: str | None) -> Iterator[Event]:
    given, output = object_at(call, "arguments"), _text_of(result)
    if may_disclose(text(given.get("command")) or text(given.get("path")) or ""):
        yield Disclosure(output)
    if call.get("name") == "exec" and (command := text(given.get("command"))):
        note = _EXIT_NOTE.search(output[-100:])
        code = int(note[1]) if note else None
        failed = bool(code or result.get("isError"))
        yield Command(command, failed, code, output.removesuffix(note[0] if note else "") if failed else "")
    elif call.get("name") in ("write", "edit") and not result.get("isError") and text(given.get("path")):
        is_new = object_at(result, "details").get("created")
        yield Edit(resolve(given["path"], folder), "created" if is_new else "edited")


def _cut_off(calls: dict[object, Json]) -> Iterator[Event]:
    for call in calls.values():
        given = object_at(call, "arguments")
        yield CutOff(str(call.get("name")), text(given.get("command")) or text(given.get("path")) or "")
    calls.clear()
