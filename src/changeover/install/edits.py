"""Puts our entries into an agent's settings, and takes them out, in memory only.

Nothing here writes, so every file is checked before any is changed. Our entries are recognised by their
content, so that they can be removed even if the record of them is lost.
"""

import difflib
import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from changeover.agents.engine.commands import is_own_command, status_line_command, wrapped_status_line
from changeover.agents.engine.installation import (
    Edit,
    Hooks,
    Keys,
    OwnFile,
    SettingsFile,
    StatusLine,
    Trust,
    Value,
)
from changeover.core.errors import UserError
from changeover.install.document import Document, read_settings
from changeover.install.scopes import Scope
from changeover.state.layout import unique_name
from changeover.system.programs import find_program
from changeover.system.stored import Json

_USERS_COMMAND = "<your own command>"


class Handler(Struct, frozen=True):
    """One hook command in a settings file, with its position."""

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
    """Yield the user's handlers and ours, in file order."""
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
    """Make our handlers match the hook table, or remove them. They are replaced in place where possible."""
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
    """Trust our handlers at their new positions, and move the user's trust records along with theirs."""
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
    """Make the status line ours, wrapping the user's own command if there is one."""
    if document.expect(line.keys, dict).get("type", "command") != "command":
        return  # one of the agent's built-in lines, which a command cannot draw
    users = users_status_command(document, line) or inherited
    shown = status_line_command(agent, _USERS_COMMAND if users else None)
    if status_command(document, line) is None:
        document.put((*line.keys, "type"), "command")
    document.put((*line.keys, "command"), status_line_command(agent, users), shown=shown)


def remove_status_line(document: Document, line: StatusLine, inherited: str | None) -> None:
    """Give the status line back to the user's own command, or delete it if there was none."""
    if not _is_ours(document.get(line.keys)):
        return
    users = users_status_command(document, line)
    if users in (None, inherited):
        document.delete(line.keys)
    else:
        document.put((*line.keys, "command"), users, shown=_USERS_COMMAND)


def _our_trust_keys(document: Document, trust: Trust, listed: Sequence[Handler]) -> set[str]:
    """Find our trust records, including those of handlers that the user has since moved or deleted."""
    records = document.expect(trust.keys, dict)
    ours = [handler for handler in listed if handler.is_ours]
    keys = {handler.key_in(trust) for handler in ours}
    for handler in [*ours, *_handlers_in(trust.hooks.table, trust.hooks.keys)]:
        record = trust.record_for(handler.event, handler.fields)
        candidates = (trust.key_for(handler.event, group, 0) for group in range(len(listed) + len(records)))
        keys |= {key for key in candidates if holds(records.get(key), record)}
    return keys


def _our_part(entry: Any) -> Json | None:
    """Return the entry without the user's handlers, or None if that leaves none."""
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
    """Whether `found` has every key and value of `record`."""
    return isinstance(found, dict) and record.items() <= found.items()


def exclude_file(root: str) -> str | None:
    """Return the path of git's `info/exclude`. Project settings go in it, since they name local paths."""
    if not (git := find_program("git")) or not os.path.exists(os.path.join(root, ".git")):
        return None
    command = [git, "rev-parse", "--git-path", "info/exclude"]
    result = subprocess.run(command, cwd=root, capture_output=True)
    return None if result.returncode else os.path.join(root, os.fsdecode(result.stdout.strip()))


def with_excluded(text: str | None, scope: Scope, paths: Sequence[str]) -> str | None:
    """Return the exclude file's text with this scope's lines replaced by those for `paths`."""
    root = scope.project or ""
    mark = f"# Changeover: {scope.agent_name} in {unique_name(root)}"  # worktrees share the file
    inside = [Path(path).relative_to(root) for path in paths if Path(path).is_relative_to(root)]
    lines = "".join(f"{mark}\n/{path.as_posix()}\n" for path in inside)
    if lines and lines in (text or ""):
        return text
    # Ours go first, so that any `!` rule of the user's wins and the file need not end in a line break.
    changed = lines + re.sub(rf"{re.escape(mark)}\r?\n.*\n?", "", text or "")
    return changed if changed or text is not None else None


class PendingEdits:
    """The settings files as they are and as they would be.

    Files are keyed by their real path, so that a link stays a link and a file with two names is edited once.
    """

    def __init__(self) -> None:
        self.before: dict[str, str | None] = {}
        self.after: dict[str, str | None] = {}
        self.scopes: dict[str, dict[Scope, bool]] = {}
        """For each file, the scopes that use it, and whether each is wanted."""
        self.diffs: dict[str, list[str]] = {}
        self._trusted: set[tuple[str, str]] = set()

    def set(self, scope: Scope, *, wanted: bool) -> None:
        """Add all of a scope's entries or, if it is not `wanted`, remove them."""
        paths = scope.paths()
        for edit in scope.edits():
            self._edit(edit, scope, wanted)
        if scope.project and (exclude := exclude_file(scope.project)):
            self._replace(exclude, with_excluded(self._text(exclude), scope, paths if wanted else []))
            paths.append(exclude)
        for path in paths:
            self.scopes.setdefault(os.path.realpath(path), {})[scope] = wanted

    def changed_paths(self) -> list[str]:
        return [path for path, text in self.after.items() if text != self.before[path]]

    def document(self, file: SettingsFile) -> Document:
        return Document(file, self._text(file.path))

    def own_handlers(self, hooks: Hooks) -> list[Handler]:
        return [handler for handler in handlers(self.document(hooks.file), hooks) if handler.is_ours]

    def _edit(self, edit: Edit, scope: Scope, wanted: bool) -> None:
        match edit:
            case Hooks():
                with self._editing(edit.file) as document:
                    set_hooks(document, edit, wanted=wanted)
            case Trust():
                self._edit_trust(edit)
            case StatusLine():
                with self._editing(edit.file) as document:
                    if wanted:
                        add_status_line(document, edit, scope.agent_name, self._inherited(edit))
                    else:
                        remove_status_line(document, edit, self._inherited(edit))
            case Value():
                with self._editing(edit.file) as document:
                    if wanted:
                        document.put(edit.keys, edit.value)
                    else:
                        document.delete(edit.keys)
            case OwnFile():
                self._edit_own_file(edit, wanted)

    def _edit_trust(self, trust: Trust) -> None:
        # The moves are worked out from the hooks as they are on disk. So they must be made only once, even
        # if links give the same file to several scopes.
        identity = os.path.realpath(trust.file.path), trust.key_for("", 0, 0)
        if identity in self._trusted:
            return
        self._trusted.add(identity)
        hooks = trust.hooks
        after = list(handlers(self.document(hooks.file), hooks))
        on_disk = Document(hooks.file, self.before[os.path.realpath(hooks.file.path)])
        with self._editing(trust.file) as document:
            set_trust(document, trust, list(handlers(on_disk, hooks)), after)

    def _edit_own_file(self, file: OwnFile, wanted: bool) -> None:
        text = self._text(file.path)
        if text is None or mentions_us(text):
            self._replace(file.path, file.content if wanted else None)
        elif wanted:
            raise UserError(f"{file.path} is not Changeover's. Move it away and try again.")

    def _inherited(self, line: StatusLine) -> str | None:
        """Return the user's status line from the files that this one overrides."""
        for file in line.inherits:
            with suppress(UserError):  # the agent skips a file that it cannot read, too
                if command := users_status_command(self.document(file), line):
                    return command
        return None

    @contextmanager
    def _editing(self, file: SettingsFile) -> Iterator[Document]:
        document = self.document(file)
        yield document
        self._record(file.path, document.text, document.diff)

    def _replace(self, path: str, text: str | None) -> None:
        lines = difflib.ndiff((self._text(path) or "").splitlines(), (text or "").splitlines())
        self._record(path, text, [line for line in lines if line.startswith(("+", "-"))])

    def _record(self, path: str, text: str | None, diff: list[str]) -> None:
        self.after[os.path.realpath(path)] = text
        self.diffs.setdefault(os.path.realpath(path), []).extend(diff)

    def _text(self, path: str) -> str | None:
        real = os.path.realpath(path)
        if real not in self.before:
            self.before[real] = self.after[real] = read_settings(path)
        return self.after[real]


def mentions_us(text: str) -> bool:
    return "changeover" in text.lower()
