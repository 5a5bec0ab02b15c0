"""Cursor's sessions at rest: `projects/<slug>/agent-transcripts/<id>/<id>.jsonl`."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from changeover.agents.cursor import AGENT
from changeover.agents.cursor.conversation import is_cursors, read_events
from changeover.agents.shared import session_files
from changeover.agents.shared.session_files import Wanted, entries, modified_at
from changeover.storage.jsonl import first_records
from changeover.tasks import Session

__all__ = ["find_sessions", "modified_at", "read_events", "session_at", "session_by_id"]


def find_sessions(home: str, root: str | None, is_wanted: Wanted | None = None) -> Iterator[Session]:
    projects = entries(os.path.join(home, "projects"))
    if root is not None:
        in_worktree = session_files.worktree_test(root)
        projects = [p for p in projects if any(map(in_worktree, _folders_called(_slug(p.name), root)))]
    chats = (chat for project in projects for chat in entries(os.path.join(project, "agent-transcripts")))
    found = (_session_in(os.path.dirname(chat), chat.name.removesuffix(".jsonl")) for chat in chats)
    return iter(sorted(filter(None, found), key=lambda session: -(modified_at(session) or 0)))


def session_by_id(home: str, session_id: str) -> Session | None:
    projects = entries(os.path.join(home, "projects")) if session_files.is_plain_id(session_id) else []
    found = (_session_in(os.path.join(project, "agent-transcripts"), session_id) for project in projects)
    return next(filter(None, found), None)


def session_at(path: str) -> Session | None:
    if not any(map(is_cursors, islice(first_records(path), 3))):
        return None
    path = os.path.abspath(path)
    parent, folder = os.path.split(os.path.dirname(path))
    if folder == "subagents":
        raise session_files.subagent_error(path, os.path.basename(parent))
    return Session(agent=AGENT.name, id=os.path.splitext(os.path.basename(path))[0], path=path)


def _session_in(transcripts: str, session_id: str) -> Session | None:
    """In a folder of its own, or, from older releases, beside the others."""
    name = f"{session_id}.jsonl"
    paths = (os.path.join(transcripts, session_id, name), os.path.join(transcripts, name))
    return next((Session(agent=AGENT.name, id=session_id, path=p) for p in paths if os.path.isfile(p)), None)


def _slug(path: str) -> str:
    return os.path.normcase(re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-"))


def _folders_called(slug: str, folder: str) -> Iterator[str]:
    """A slug cannot tell `shop/old` from `shop-old`, so only a folder that exists counts."""
    own = _slug(folder)
    if slug == own:
        yield folder
    elif slug.startswith(f"{own}-"):
        for child in entries(folder):
            if child.is_dir(follow_symlinks=False):
                yield from _folders_called(slug, child.path)
