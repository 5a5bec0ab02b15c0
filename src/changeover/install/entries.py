"""Puts each kind of edit into a document, and takes it out. Ours are known by content, not by a record."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from changeover.agents.engine.commands import is_own_command, status_line_command, wrapped_status_line
from changeover.agents.engine.setup import Hooks, Json, Keys, StatusLine, Trust
from changeover.install.document import Document

_USERS_COMMAND = "<your own command>"


class Handler(NamedTuple):
    event: str
    group: int
    index_in_group: int
    keys: Keys
    fields: Json

    @property
    def is_ours(self) -> bool:
        return _is_ours(self.fields)

    def key_in(self, trust: Trust) -> str:
        return trust.key_for(self.event, self.group, self.index_in_group)


def handlers(document: Document, hooks: Hooks) -> Iterator[Handler]:
    """The user's and ours, in file order."""
    return _handlers_in(document.expect(hooks.keys, dict), hooks.keys)


def _handlers_in(table: Mapping[str, Any], table_keys: Keys) -> Iterator[Handler]:
    for event, entries in table.items():
        for group, entry in enumerate(entries if isinstance(entries, list) else ()):
            keys = (*table_keys, event, group)
            if not _is_group(entry):
                yield Handler(event, group, 0, keys, entry)
                continue
            for index, fields in enumerate(entry["hooks"]):
                yield Handler(event, group, index, (*keys, "hooks", index), fields)


def set_hooks(document: Document, hooks: Hooks, *, wanted: bool) -> None:
    table = hooks.table if wanted else {}
    for key, value in hooks.required.items():
        if wanted and document.get((key,)) is None:
            document.put((key,), value)
    for event in dict.fromkeys([*table, *(handler.event for handler in handlers(document, hooks))]):
        keys, entries = (*hooks.keys, event), list(table.get(event, ()))
        present = document.expect(keys, list)
        ours = {group: part for group, entry in enumerate(present) if (part := _our_part(entry))}
        if list(ours.values()) == entries:
            continue
        if len(ours) == len(entries) and all(present[group] == part for group, part in ours.items()):
            for group, entry in zip(ours, entries, strict=True):
                document.put((*keys, group), entry)
            continue
        for handler in reversed([h for h in handlers(document, hooks) if h.event == event and h.is_ours]):
            is_alone = len(document.get(handler.keys[:-1])) == 1
            document.delete((*keys, handler.group) if is_alone else handler.keys)
        for entry in entries:
            document.put((*keys, len(document.expect(keys, list))), entry)


def set_trust(document: Document, trust: Trust, before: Sequence[Handler], after: Sequence[Handler]) -> None:
    """Trust our handlers where they now are, and let the user's records follow theirs."""
    granted = {h.key_in(trust): trust.record_for(h.event, h.fields) for h in after if h.is_ours}
    theirs_before, theirs_after = (
        [h.key_in(trust) for h in sorted(found, key=lambda h: h.event) if not h.is_ours]
        for found in (before, after)
    )
    moves = {old: new for old, new in zip(theirs_before, theirs_after, strict=True) if old != new}
    for key in sorted(_our_trust_keys(document, trust, before) - granted.keys()):
        document.delete((*trust.keys, key))
    for old, new in moves.items():
        if document.get((*trust.keys, old)) is not None:
            document.delete((*trust.keys, new))
            document.rename((*trust.keys, old), new)
    for key, record in granted.items():
        for name, value in record.items():
            document.put((*trust.keys, key, name), value)


def status_command(document: Document, line: StatusLine) -> str | None:
    command = document.get((*line.keys, "command"))
    return command if isinstance(command, str) and command.strip() else None


def users_status_command(document: Document, line: StatusLine) -> str | None:
    command = status_command(document, line)
    return wrapped_status_line(command) if command and is_own_command(command) else command


def add_status_line(document: Document, line: StatusLine, agent: str, inherited: str | None) -> None:
    if document.expect(line.keys, dict).get("type", "command") != "command":
        return  # one of the agent's built-in lines, which a command cannot draw
    users = users_status_command(document, line) or inherited
    shown = status_line_command(agent, _USERS_COMMAND if users else None)
    if status_command(document, line) is None:
        document.put((*line.keys, "type"), "command")
    document.put((*line.keys, "command"), status_line_command(agent, users), shown=shown)


def remove_status_line(document: Document, line: StatusLine, inherited: str | None) -> None:
    if not _is_ours(document.get(line.keys)):
        return
    users = users_status_command(document, line)
    if users in (None, inherited):
        document.delete(line.keys)
    else:
        document.put((*line.keys, "command"), users, shown=_USERS_COMMAND)


def _our_trust_keys(document: Document, trust: Trust, listed: Sequence[Handler]) -> set[str]:
    """Where our handlers are, and where they were: the user may have moved or deleted them since."""
    records = document.expect(trust.keys, dict)
    ours = [handler for handler in listed if handler.is_ours]
    keys = {handler.key_in(trust) for handler in ours}
    for handler in [*ours, *_handlers_in(trust.hooks.table, trust.hooks.keys)]:
        record = trust.record_for(handler.event, handler.fields)
        places = (trust.key_for(handler.event, group, 0) for group in range(len(listed) + len(records)))
        keys |= {key for key in places if holds(records.get(key), record)}
    return keys


def _our_part(entry: Any) -> Json | None:
    """The entry without the user's handlers, or None if that leaves none."""
    if not _is_group(entry):
        return entry if _is_ours(entry) else None
    ours = list(filter(_is_ours, entry["hooks"]))
    return {**entry, "hooks": ours} if ours else None


def _is_group(entry: Any) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("hooks"), list)


def _is_ours(handler: Any) -> bool:
    command = handler.get("command") if isinstance(handler, dict) else None
    return isinstance(command, str) and "changeover" in command and is_own_command(command)


def holds(found: Any, record: Json) -> bool:
    return isinstance(found, dict) and record.items() <= found.items()
