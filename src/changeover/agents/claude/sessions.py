"""Where Claude Code keeps sessions: `projects/<slug of the launch folder>/<id>.jsonl`."""

import os
from collections.abc import Iterator
from itertools import islice
from unicodedata import normalize

from changeover.agents.claude import AGENT
from changeover.agents.claude.conversation import read_events
from changeover.agents.claude.records import ENTRY, Entry
from changeover.agents.shared import session_files
from changeover.agents.shared.session_files import Wanted
from changeover.events import Prompt, Reply
from changeover.storage.stream import read_records
from changeover.tasks import Session

_SLUG_LIMIT = 200
_OPENING_RECORDS = 500
_OWN_TYPES = ("attachment", "file-history-snapshot", "last-prompt", "permission-mode", "queue-operation")


def find_sessions(home: str, root: str | None, is_wanted: Wanted | None = None) -> Iterator[Session]:
    real = os.path.realpath(root or "")
    slugs = {_slug(real), _slug(normalize("NFC", real))}  # macOS keeps accents loose; Claude composes them
    in_worktree = session_files.worktree_test(root)
    files = (
        file
        for project in session_files.entries(os.path.join(home, "projects"))
        if root is None or any(_may_hold(project.name, slug) for slug in slugs)
        for file in session_files.entries(project.path)
        if file.name.endswith(".jsonl") and not file.name.startswith("agent-")
    )
    for path in session_files.newest_first(files, is_wanted):
        if session_files.is_plainly_elsewhere(path, in_worktree):
            continue
        project, name = os.path.split(path)
        # Later records follow the agent's `cd`. One written by another program may name no folder.
        folder = next((entry.cwd for entry in _opening(path) if entry.cwd), None)
        if in_worktree(folder) if folder else _slug(os.path.basename(project)) in slugs:
            session = Session(agent=AGENT.name, id=name.removesuffix(".jsonl"), path=path)
            if root is None or any(isinstance(event, Prompt | Reply) for event in read_events(session)):
                yield session


def session_by_id(home: str, session_id: str) -> Session | None:
    if not session_files.is_plain_id(session_id):
        return None
    projects = session_files.entries(os.path.join(home, "projects"))
    paths = (os.path.join(project.path, f"{session_id}.jsonl") for project in projects)
    path = max(filter(os.path.isfile, paths), key=os.path.getmtime, default=None)
    return Session(agent=AGENT.name, id=session_id, path=path) if path else None


def session_at(path: str) -> Session | None:
    found = sidechain = None
    for entry in _opening(path) if os.path.isfile(path) else ():
        if entry.type in ("user", "assistant") and entry.message and entry.message.content is not None:
            if not entry.is_sidechain:
                found, sidechain = entry, None
                break
            sidechain = entry
        elif entry.type in _OWN_TYPES:
            found = entry
    if sidechain:
        raise session_files.subagent_error(path, sidechain.session_id)
    if found is None:
        return None
    # A fork opens with records that carry its parent's id, so a file that is named by an id wins.
    name = os.path.splitext(os.path.basename(path))[0]
    named_by_id = [len(part) for part in name.split("-")] == [8, 4, 4, 4, 12]
    session_id = name if named_by_id else found.session_id or name
    return Session(agent=AGENT.name, id=session_id, path=os.path.abspath(path))


def _opening(path: str) -> Iterator[Entry]:
    return filter(None, islice(read_records(path, ENTRY), _OPENING_RECORDS))


def _slug(folder: str) -> str:
    """With runs of dashes as one, so that it holds however an emoji or an accent was encoded."""
    words = "".join(char if char.isascii() and char.isalnum() else " " for char in folder).split()
    return "-".join(words).lower()


def _may_hold(project: str, slug: str) -> bool:
    # CLAUDE_CODE_PROJECT_DIR_NAME replaces the slug with any name at all.
    is_slug = project.startswith("-") or project[1:3] == "--"
    if len(project) > _SLUG_LIMIT and slug.startswith(_slug(project[:_SLUG_LIMIT])):
        return True
    return not is_slug or _slug(project).startswith(slug)
