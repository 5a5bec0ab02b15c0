"""Finds a folder's git worktree and its siblings. It reads git's files, which is faster than running git."""

import os

from changeover.system.links import is_below

_GIT_FILE_PREFIX = "gitdir: "
_GIT_FILE_BYTES = 8192


def project_root(folder: str) -> str:
    """Return the git worktree that holds `folder`, or the folder itself if there is none.

    A repository in the home folder or at the file system's root does not count, because it keeps settings and
    is not the project of everything under it. An empty or broken `.git` ends the search too, because any
    repository above it is some other project.
    """
    start = current = os.path.realpath(folder)
    while not os.path.lexists(os.path.join(current, ".git")):
        current, name = os.path.split(current)
        if not name:
            return start
    if current == start or _reaches_home_or_top(start, current) or not _has_repository(current):
        return start
    return current


def main_worktree(root: str) -> str:
    """Return the main worktree of the repository that has a worktree at `root`, or else `root` itself.

    A bare repository or a submodule has none above its git folder, so that folder stands in for it.
    """
    if (common := _common_folder(root)) is None:
        return root
    return os.path.dirname(common) if os.path.basename(common) == ".git" else common


def linked_worktrees(root: str) -> list[str]:
    """List the worktrees other than the main one in the repository that has a worktree at `root`."""
    if (common := _common_folder(root)) is None:
        return []
    listing = os.path.join(common, "worktrees")
    names = sorted(os.listdir(listing)) if os.path.isdir(listing) else []
    git_files = (_follow(os.path.join(listing, name, "gitdir")) for name in names)
    roots = [os.path.dirname(path) for path in git_files if path]
    return roots if root in (*roots, main_worktree(root)) else [*roots, root]


def _reaches_home_or_top(start: str, top: str) -> bool:
    """Whether the way up from `start` to `top` touches the home folder or the file system's root."""
    home = os.path.realpath(os.path.expanduser("~"))
    return top == os.path.dirname(top) or (_holds(top, home) and _holds(home, start))


def _holds(outer: str, inner: str) -> bool:
    return is_below(os.path.join(inner, ""), outer)


def _has_repository(folder: str) -> bool:
    """Whether `.git` in `folder` is a repository, or names one, as in a linked worktree or a submodule."""
    git_folder = _git_folder(folder)
    try:
        names = os.listdir(git_folder) if git_folder else []
    except OSError:
        return False
    # A linked worktree has no objects of its own. Its `commondir` says where they are.
    return "HEAD" in names and ("objects" in names or "commondir" in names)


def _git_folder(root: str) -> str | None:
    path = os.path.join(root, ".git")
    return _follow(path, _GIT_FILE_PREFIX) if os.path.isfile(path) else path


def _common_folder(root: str) -> str | None:
    """Return the git folder that all worktrees of a repository share."""
    if not _has_repository(root) or (git_folder := _git_folder(root)) is None:
        return None
    return _follow(os.path.join(git_folder, "commondir")) or git_folder


def _follow(path: str, prefix: str = "") -> str | None:
    """Return the path that one of git's pointer files names after `prefix`."""
    try:
        with open(path, "rb") as file:
            text = os.fsdecode(file.read(_GIT_FILE_BYTES).rstrip())
        target = os.path.realpath(os.path.join(os.path.dirname(path), text.removeprefix(prefix)))
    except (OSError, ValueError):
        return None
    return target if text.startswith(prefix) else None
