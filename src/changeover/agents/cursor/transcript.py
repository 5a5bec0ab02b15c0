"""Cursor's sessions: `projects/<slug>/agent-transcripts/<id>/<id>.jsonl`.

They hold tool calls but no results. A call that the model went on from has run, with an unknown outcome.
"""

import os
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from msgspec.json import Decoder

from changeover.agents.cursor import AGENT
from changeover.agents.engine.conversation import ANSWERED, INTERRUPTED, blocks_in, words_in
from changeover.agents.engine.reader import GaugedConversation, Reader
from changeover.agents.engine.sessions import Header, SessionFiles, Worktree, entries
from changeover.agents.engine.tools import Arguments, Tool, patch_edits
from changeover.core.events import TurnEnd
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import first_records
from changeover.fastpath.values import object_at, objects_in, text
from changeover.system.stored import Json

_OPEN, _CLOSE = "<user_query>", "</user_query>"


def _edited_path(arguments: Arguments) -> str:
    return next(
        filter(None, (text(arguments.get(key)) for key in ("path", "file_path", "target_notebook"))), ""
    )


_TOOLS = {
    **dict.fromkeys(
        ("Write", "StrReplace", "Edit", "MultiEdit", "EditNotebook", "Delete", "ApplyPatch"),
        Tool("edit", _edited_path),
    ),
    "Shell": Tool("command", "command"),
    "Read": Tool("read", "path"),
    "Grep": Tool("search", "pattern", place="path"),
    "Glob": Tool("search", "glob_pattern", place="target_directory"),
    "WebFetch": Tool("web", "url"),
    "WebSearch": Tool("web", "search_term"),
    "Task": Tool("subagent", "description", job="prompt"),
    "TodoWrite": Tool("plan", todos=("todos", "content")),
    "CreatePlan": Tool("plan", plan="plan"),
}


def _read_record(todos: dict[str, Json], record: Json, conversation: GaugedConversation) -> None:
    if not _is_cursors(record):
        return
    content = object_at(record, "message").get("content")
    words = words_in(content, "\n\n")
    end = _turn_end(record) if record.get("type") == "turn_ended" else None
    if record.get("role") != "user" and end != INTERRUPTED:
        _end_calls(conversation)
    if end and end.outcome == "failed":
        conversation.fail(end.error)
    elif end:
        conversation.end_turn(end)
    elif record.get("role") == "user":
        conversation.leave_turn()
        if typed := _typed(words):
            conversation.begin_turn(typed)
    else:
        reply = words.rstrip().removesuffix("[REDACTED]").strip()  # the mark stands where reasoning was
        conversation.reply(reply)
        calls = blocks_in(content, "tool_use")
        if reply and not calls:  # Older releases write no other sign that the turn has ended.
            conversation.end_turn(ANSWERED)
        for index, call in enumerate(calls):
            conversation.begin_call(index, text(call.get("name")) or "tool", _arguments(call, todos))


def _arguments(call: Json, todos: dict[str, Json]) -> Arguments:
    """`TodoWrite` may give only the items that changed, so `todos` keeps the whole list."""
    given = object_at(call, "input") or {"patch": call.get("input")}
    if call.get("name") != "TodoWrite":
        return given
    if not given.get("merge"):
        todos.clear()
    for item in objects_in(given.get("todos")):
        key = str(item.get("id") or item.get("content"))
        todos[key] = todos.get(key, {}) | item
    return {"todos": list(todos.values())}


def _end_calls(conversation: GaugedConversation) -> None:
    for index, call in list(conversation.open_calls.items()):
        if call.name == "ApplyPatch":
            patch = next(filter(None, map(text, call.arguments.values())), "")
            conversation.end_call(index, "unknown", edits=patch_edits(patch, None))
        else:
            conversation.end_call(index, "unknown", edits="deleted" if call.name == "Delete" else "edited")


def _is_cursors(record: Json) -> bool:
    is_message = record.get("role") in ("user", "assistant") and "content" in object_at(record, "message")
    return record.get("type") == "turn_ended" or (is_message and "type" not in record)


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
        return INTERRUPTED
    return ANSWERED if status == "success" else TurnEnd("failed", error)


class _Sessions(SessionFiles, frozen=True):
    def working_folder(self, session: Session) -> str | None:
        """Return the one existing folder whose slug names the session's project. No record names it."""
        project, is_in_a_home, _ = session.path.partition(f"{os.sep}agent-transcripts{os.sep}")
        top = os.path.splitdrive(project)[0] + os.sep
        folders = list(_folders_called(_slug(os.path.basename(project)), top)) if is_in_a_home else []
        return folders[0] if len(folders) == 1 else None


def _read_header(path: str) -> Header | None:
    if not any(map(_is_cursors, islice(first_records(path), 3))):
        return None
    parent, folder = os.path.split(os.path.dirname(path))
    session_id = os.path.splitext(os.path.basename(path))[0]
    return Header(session_id, parent_id=os.path.basename(parent) if folder == "subagents" else None)


def _is_for_worktree(project: str, worktree: Worktree) -> bool:
    return any(map(worktree.holds, _folders_called(_slug(os.path.basename(project)), worktree.root)))


def _slug(path: str) -> str:
    return os.path.normcase(re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-"))


def _folders_called(slug: str, folder: str) -> Iterator[str]:
    """Yield the existing folders at or below `folder` with this slug. `a/b` and `a-b` have the same one."""
    own = _slug(folder)
    if slug == own:
        yield folder
    elif slug.startswith(f"{own}-") or os.path.dirname(folder) == folder:
        for child in entries(folder):
            if child.is_dir(follow_symlinks=False):
                yield from _folders_called(slug, child.path)


# Older releases keep a transcript beside the others, and not in a folder of its own.
_PATTERNS = ("projects/*/agent-transcripts/{id}/{id}.jsonl", "projects/*/agent-transcripts/{id}.jsonl")
READER = Reader(decoder=Decoder(Json), tools=_TOOLS, new_pass=lambda: partial(_read_record, {}))
SESSIONS = _Sessions(AGENT.name, _PATTERNS, _read_header, READER.read_events, _is_for_worktree)
