"""The files as they would be. Nothing here writes, so every file is checked before any is changed."""

import difflib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from changeover.agents.engine.setup import Edit, Hooks, OwnFile, SettingsFile, StatusLine, Trust, Value
from changeover.core.errors import UserError
from changeover.install import entries
from changeover.install.document import Document, read_settings
from changeover.install.git_exclude import exclude_file, with_excluded
from changeover.install.places import Place


class Draft:
    """Files are keyed by their real path: a link stays a link, and a file with two names is edited once."""

    def __init__(self) -> None:
        self.before: dict[str, str | None] = {}
        self.after: dict[str, str | None] = {}
        self.places: dict[str, dict[Place, bool]] = {}
        """For each file, the places that use it, and whether each is wanted."""
        self.diffs: dict[str, list[str]] = {}
        self._trusted: set[tuple[str, str]] = set()

    def set(self, place: Place, *, wanted: bool) -> None:
        paths = place.paths()
        for edit in place.edits():
            self._edit(edit, place, wanted)
        if place.project and (exclude := exclude_file(place.project)):
            self._replace(exclude, with_excluded(self._text(exclude), place, paths if wanted else []))
            paths.append(exclude)
        for path in paths:
            self.places.setdefault(os.path.realpath(path), {})[place] = wanted

    def changed_paths(self) -> list[str]:
        return [path for path, text in self.after.items() if text != self.before[path]]

    def document(self, file: SettingsFile) -> Document:
        return Document(file, self._text(file.path))

    def own_handlers(self, hooks: Hooks) -> list[entries.Handler]:
        return [handler for handler in entries.handlers(self.document(hooks.file), hooks) if handler.is_ours]

    def _edit(self, edit: Edit, place: Place, wanted: bool) -> None:
        match edit:
            case Hooks():
                with self._editing(edit.file) as document:
                    entries.set_hooks(document, edit, wanted=wanted)
            case Trust():
                self._edit_trust(edit)
            case StatusLine():
                with self._editing(edit.file) as document:
                    if wanted:
                        entries.add_status_line(document, edit, place.agent_name, self._inherited(edit))
                    else:
                        entries.remove_status_line(document, edit, self._inherited(edit))
            case Value():
                with self._editing(edit.file) as document:
                    if wanted:
                        document.put(edit.keys, edit.value)
                    else:
                        document.delete(edit.keys)
            case OwnFile():
                self._edit_own_file(edit, wanted)

    def _edit_trust(self, trust: Trust) -> None:
        # Records move from where the hooks were on disk, so only once, however the files are linked.
        identity = os.path.realpath(trust.file.path), trust.key_for("", 0, 0)
        if identity in self._trusted:
            return
        self._trusted.add(identity)
        hooks = trust.hooks
        after = list(entries.handlers(self.document(hooks.file), hooks))
        on_disk = Document(hooks.file, self.before[os.path.realpath(hooks.file.path)])
        with self._editing(trust.file) as document:
            entries.set_trust(document, trust, list(entries.handlers(on_disk, hooks)), after)

    def _edit_own_file(self, file: OwnFile, wanted: bool) -> None:
        text = self._text(file.path)
        if text is None or mentions_us(text):
            self._replace(file.path, file.content if wanted else None)
        elif wanted:
            raise UserError(f"{file.path} is not Changeover's. Move it away and try again.")

    def _inherited(self, line: StatusLine) -> str | None:
        for file in line.inherits:
            with suppress(UserError):  # the agent skips a file that it cannot read, too
                if command := entries.users_status_command(self.document(file), line):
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
