"""Finding sessions, for the agents that keep each one in a file."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from changeover.errors import UserError
from changeover.storage.fastjson import parse_object
from changeover.storage.layout import comparable
from changeover.storage.project import project_root
from changeover.tasks import Session

Wanted = Callable[[str, float], bool]
"""Whether a file is worth opening, by its path and the time of its last change."""

_GLANCE_BYTES = 4 << 10


def modified_at(session: Session) -> float | None:
    try:
        return os.stat(session.path).st_mtime
    except OSError:
        return None


def is_plain_id(session_id: str) -> bool:
    """Whether an id can be part of a file name without naming some other file."""
    return session_id.replace("-", "").replace("_", "").isalnum()


def entries(folder: str) -> list[os.DirEntry[str]]:
    """A folder that is missing or closed to us is empty."""
    try:
        with os.scandir(folder) as found:
            return list(found)
    except OSError:
        return []


def newest_first(files: Iterable[os.DirEntry[str]], is_wanted: Wanted | None = None) -> Iterator[str]:
    dated = []
    for file in files:
        try:
            if file.is_file() and (is_wanted is None or is_wanted(file.path, file.stat().st_mtime)):
                dated.append((file.stat().st_mtime, file.path))
        except OSError:
            continue
    return (path for _, path in sorted(dated, reverse=True))


def worktree_test(root: str | None) -> Callable[[str], bool]:
    """Return a test of whether a folder is in the worktree `root`, and not in one nested in it."""
    if root is None:
        return lambda _folder: True
    wanted = comparable(os.path.realpath(root))

    @cache
    def holds(folder: str) -> bool:
        usable = os.path.isabs(folder) and "\0" not in folder
        return usable and comparable(project_root(folder)) == wanted

    return holds


def is_plainly_elsewhere(path: str, in_worktree: Callable[[str], bool]) -> bool:
    """Rule a session out by the `cwd` in its first bytes, at a tenth of the cost of decoding a record."""
    try:
        with open(path, "rb", buffering=0) as file:
            head = file.read(_GLANCE_BYTES)
    except OSError:
        return True
    start = head.find(b'"cwd":"')
    field = parse_object(b"{%b}" % head[start : head.find(b'"', start + 7) + 1]) if start >= 0 else None
    return field is not None and not in_worktree(field.get("cwd", ""))


def subagent_error(path: str, parent_id: str) -> UserError:
    parent = f": --session {parent_id}" if is_plain_id(parent_id) else "."
    return UserError(f"{path} is a subagent's transcript, not yours. Use the session that started it{parent}")
