"""How an agent describes its tools, and what the engine reads from their arguments."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any, Literal

from msgspec import Struct

from changeover.core.events import CallKind, Edit, Todo, Todos
from changeover.fastpath.values import objects_in, text

Arguments = dict[str, Any]

_STATUSES: dict[str, Literal["in_progress", "completed"]] = {
    "in_progress": "in_progress",
    "completed": "completed",
}
_TELLING_ARGUMENTS = ("command", "file_path", "description", "pattern", "query", "url", "path")
_PATCH_HEADER = r"(?m)^\*\*\* (Add|Update|Delete) File: ([^\r\n]+)(?:\r?\n\*\*\* Move to: ([^\r\n]+))?"


class Tool(Struct, frozen=True):
    """A row of an agent's table of tools. Each field except `kind` names an argument of the tool."""

    kind: CallKind
    subject: str | Callable[[Arguments], str] = ""
    """What a call is about. For an edit, that is the file which it changes."""
    place: str = ""
    """Where a search looks."""
    job: str = ""
    """What a subagent is asked to do."""
    plan: str = ""
    """A plan that is put to the user. It counts as approved if the call succeeds."""
    todos: tuple[str, str] | None = None
    """The whole todo list, and the key of an item's text. The subject is then the list's explanation."""

    def subject_of(self, arguments: Arguments) -> str:
        if not isinstance(self.subject, str):
            return self.subject(arguments)
        subject = arguments.get(self.subject)
        if not isinstance(subject, str):
            return "" if self.kind == "plan" else _likely_subject(arguments, self.kind)
        if self.place and (place := text(arguments.get(self.place))):
            return f"{subject} in {place}"
        return subject

    def todos_in(self, arguments: Arguments) -> Todos | None:
        if self.todos is None or not isinstance(items := arguments.get(self.todos[0]), list):
            return None
        pairs = ((text(item.get(self.todos[1])) or "", str(item.get("status"))) for item in objects_in(items))
        return todo_list(pairs, self.subject_of(arguments))


UNLISTED_TOOL = Tool("other")


def first_question(arguments: Arguments) -> str:
    """The subject of a tool that asks the user a list of `questions`."""
    return next((text(each.get("question")) or "" for each in objects_in(arguments.get("questions"))), "")


def todo_list(items: Iterable[tuple[str, str]], explanation: str = "") -> Todos:
    """Make a list from pairs of text and status. An unknown status counts as open, so no item is lost."""
    wanted = ((words, status) for words, status in items if words and status not in ("deleted", "cancelled"))
    return Todos(
        tuple(Todo(words, _STATUSES.get(status, "pending")) for words, status in wanted), explanation
    )


def file_change(action: object, path: str, moved_to: str | None, folder: str | None) -> list[Edit]:
    """Return the edits of one file in a patch, whose `action` is `add`, `update` or `delete`."""
    path = resolve(path, folder)
    if moved_to:
        return [Edit(path, "deleted"), Edit(resolve(moved_to, folder), "created")]
    return [Edit(path, "created" if action == "add" else "deleted" if action == "delete" else "edited")]


def patch_edits(patch: str, folder: str | None) -> list[Edit]:
    """Return the edits of a patch in the `*** Begin Patch` format, which several agents use."""
    return [
        edit
        for action, path, moved_to in re.findall(_PATCH_HEADER, patch)
        for edit in file_change(action.lower(), path.strip(), moved_to.strip(), folder)
    ]


def resolve(path: str, folder: str | None) -> str:
    """Make a path absolute by the rules of the system that wrote the transcript, which may be another."""
    if not folder or path.startswith(("/", "\\")) or path[1:2] == ":":
        return path
    if folder.startswith("/"):
        return os.path.normpath(f"{folder}/{path}").replace(os.sep, "/")
    import ntpath

    return ntpath.normpath(ntpath.join(folder, path))


def _likely_subject(arguments: Arguments, kind: CallKind) -> str:
    """Guess the subject of a call that the table does not explain. A command or an edit is never guessed."""
    if kind in ("command", "edit"):
        return ""
    candidates = (*map(arguments.get, _TELLING_ARGUMENTS), *arguments.values())
    return next(filter(None, map(text, candidates)), "")
