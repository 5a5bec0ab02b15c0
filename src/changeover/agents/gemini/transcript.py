"""Where Gemini CLI keeps its sessions: `tmp/<project>/chats/session-<time>-<first 8 of the id>.jsonl`."""

import hashlib
import os

from changeover.agents.engine.sessions import Header, SessionFiles, Worktree, entries
from changeover.agents.gemini import AGENT, log
from changeover.agents.gemini.conversation import read_events
from changeover.fastpath.values import object_at, parse_object
from changeover.system.files import read_bytes


def project_folders(home: str) -> dict[str, str]:
    """Return each folder under `tmp` with the project that it is for, or "" if it does not say."""
    registered = _registered(home)
    folders = sorted(entries(os.path.join(home, "tmp")), key=lambda folder: folder.name not in registered)
    return {folder.path: log.project_of(folder.path) or registered.get(folder.name, "") for folder in folders}


def _registered(home: str) -> dict[str, str]:
    registry = object_at(parse_object(read_bytes(os.path.join(home, "projects.json")) or b""), "projects")
    return {str(slug): project for project, slug in registry.items()}


def _is_for_worktree(folder: str, worktree: Worktree) -> bool:
    """Older releases name the folder by a hash of the project's path."""
    tmp, name = os.path.split(folder)
    project = log.project_of(folder) or _registered(os.path.dirname(tmp)).get(name, "")
    return worktree.holds(project) or name == hashlib.sha256(os.fsencode(worktree.root)).hexdigest()


def _read_header(path: str) -> Header | None:
    head = log.header(path)
    parent_id = os.path.basename(os.path.dirname(path)) if head.get("kind") == "subagent" else None
    return Header(head["sessionId"], log.project_of(log.folder_of(path)), parent_id) if head else None


# In its macOS sandbox, Gemini CLI keeps its sessions under `.cache` beside its home.
_PATTERNS = tuple(
    f"{tmp}/*/chats/*{{id:.8}}{ending}"
    for tmp in ("tmp", "../.cache/.gemini/tmp")
    for ending in (".jsonl", ".json")
)
SESSIONS = SessionFiles(AGENT.name, _PATTERNS, _read_header, read_events, _is_for_worktree)
