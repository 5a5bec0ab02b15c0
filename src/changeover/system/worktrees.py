"""Which project a folder belongs to. Every hook call asks, so this starts no process."""

from __future__ import annotations

import os

_GIT_FILE_PREFIX = b"gitdir: "
_GIT_FILE_BYTES = 8192


def project_root(folder: str) -> str:
    """The git worktree that holds `folder`, or the folder itself if there is none.

    The search upwards stops short of the home folder and the file system's root, because a repository there
    keeps settings and is not the project of everything under it. It also stops at a `.git` that is empty or
    broken: that makes no project of its neighbours, and a repository further up is some other project.
    """
    start = current = os.path.realpath(folder)
    while not os.path.lexists(os.path.join(current, ".git")):
        current, name = os.path.split(current)
        if not name:
            return start
    if current == start or _reaches_home_or_top(start, current) or not _has_repository(current):
        return start
    return current


def _reaches_home_or_top(start: str, top: str) -> bool:
    """Whether the way up from `start` to `top` touches the home folder or the file system's root."""
    home = os.path.realpath(os.path.expanduser("~"))
    return top == os.path.dirname(top) or (_holds(top, home) and _holds(home, start))


def _holds(outer: str, inner: str) -> bool:
    return os.path.normcase(os.path.join(inner, "")).startswith(os.path.normcase(os.path.join(outer, "")))


def _has_repository(folder: str) -> bool:
    """Whether `.git` in `folder` is a repository, or names one, as in a linked worktree or a submodule."""
    git_folder = os.path.join(folder, ".git")
    try:
        if os.path.isfile(git_folder):
            with open(git_folder, "rb") as file:
                text = file.read(_GIT_FILE_BYTES).rstrip()
            if not text.startswith(_GIT_FILE_PREFIX):
                return False
            git_folder = os.path.join(folder, os.fsdecode(text.removeprefix(_GIT_FILE_PREFIX)))
        names = os.listdir(git_folder)
    except (OSError, ValueError):
        return False
    # A linked worktree has no objects of its own. Its `commondir` says where they are.
    return "HEAD" in names and ("objects" in names or "commondir" in names)
