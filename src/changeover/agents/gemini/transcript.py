"""Gemini CLI's sessions at rest: `tmp/<project>/chats/session-<time>-<first 8 of the id>.jsonl`."""

import hashlib
import os
from collections.abc import Iterable, Iterator

from changeover.agents.fields import object_at
from changeover.agents.gemini import AGENT, log
from changeover.agents.gemini.conversation import read_events
from changeover.agents.shared import session_files
from changeover.agents.shared.session_files import Wanted, entries, modified_at
from changeover.events import Prompt, Reply
from changeover.storage.fastjson import parse_object
from changeover.storage.files import read_bytes
from changeover.tasks import Session

__all__ = ["find_sessions", "modified_at", "read_events", "session_at", "session_by_id"]

_ENDINGS = (".jsonl", ".json")


def find_sessions(home: str, root: str | None, is_wanted: Wanted | None = None) -> Iterator[Session]:
    for session in _sessions(_files(home, root), is_wanted):
        if root is None or any(isinstance(event, Prompt | Reply) for event in read_events(session)):
            yield session


def session_by_id(home: str, session_id: str) -> Session | None:
    endings = tuple(f"-{session_id[:8]}{ending}" for ending in _ENDINGS)
    named = _sessions(file for file in _files(home, None) if file.name.endswith(endings))
    return next((session for session in named if session.id == session_id), None)


def session_at(path: str) -> Session | None:
    head = log.header(path)
    if head.get("kind") == "subagent":
        raise session_files.subagent_error(path, os.path.basename(os.path.dirname(path)))
    return Session(agent=AGENT.name, id=head["sessionId"], path=os.path.abspath(path)) if head else None


def _sessions(files: Iterable[os.DirEntry[str]], is_wanted: Wanted | None = None) -> Iterator[Session]:
    """A session of the older format that was resumed is in two files, and the newer has it all."""
    found = set()
    for path in session_files.newest_first(files, is_wanted):
        head = log.header(path)
        if head and head.get("kind") != "subagent" and head["sessionId"] not in found:
            found.add(head["sessionId"])
            yield Session(agent=AGENT.name, id=head["sessionId"], path=path)


def project_folders(home: str) -> dict[str, str]:
    """Each folder under `tmp` with the project that it is for, or "" if it does not say."""
    registry = object_at(parse_object(read_bytes(os.path.join(home, "projects.json")) or b""), "projects")
    registered = {str(slug): project for project, slug in registry.items()}
    folders = sorted(entries(os.path.join(home, "tmp")), key=lambda folder: folder.name not in registered)
    return {folder.path: log.project_of(folder.path) or registered.get(folder.name, "") for folder in folders}


def _files(home: str, root: str | None) -> Iterator[os.DirEntry[str]]:
    in_worktree = session_files.worktree_test(root)
    older_name = root and hashlib.sha256(os.fsencode(root)).hexdigest()
    for folder, project in project_folders(home).items():
        if in_worktree(project) or os.path.basename(folder) == older_name:
            yield from (
                file for file in entries(os.path.join(folder, "chats")) if file.name.endswith(_ENDINGS)
            )
