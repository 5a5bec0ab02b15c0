"""Tells which files of a project changed between two moments, whatever changed them.

No file is opened. Git names the files that differ from the last commit, and their sizes and dates say whether
they have changed again. Outside git, every file is looked at, if there are not too many.
"""

import os
import time
from itertools import islice

from msgspec import Struct

from changeover.handoff.git import committed_between, committed_since, uncommitted
from changeover.handoff.git_process import Git, open_worktree
from changeover.system.files import stamp

_MOST_ENTRIES_OUTSIDE_GIT = 5000
_GENERATED_FOLDERS = ("node_modules", "__pycache__", "venv", "target", "dist", "build")


class Snapshot(Struct, frozen=True):
    root: str
    commit: str | None
    stamps: dict[str, list[int] | None]
    """The stamp of each file that differs from the commit, or None if it is deleted."""


def take_snapshot(root: str, moment: float) -> Snapshot | None:
    """Return the state at `moment`, which has just passed, or None if it cannot be told.

    The next agent may be at work already. A file that is newer than `moment` gets a stamp that no file has,
    so that it counts as changed afterwards.
    """
    if not (listing := _listing(root, open_worktree(root))):
        return None
    commit, paths = listing
    stamps = {path: stamp(os.path.join(root, path)) for path in paths}
    now = time.time()
    later = {path for path, each in stamps.items() if each and moment < _date(each) <= now}
    return Snapshot(root, commit, {path: [] if path in later else each for path, each in stamps.items()})


def changed_between(before: Snapshot, after: Snapshot, until: float) -> list[str]:
    """List the paths, from the root, that changed after the one snapshot, and no later than `until`."""
    paths, now = {*before.stamps, *after.stamps}, time.time()
    if after.commit and after.commit != before.commit and (git := open_worktree(after.root)):
        paths.update(committed_between(git, before.commit, after.commit))
    changed = []
    for path in sorted(paths):
        present = stamp(os.path.join(after.root, path))
        is_as_it_was = path in before.stamps and before.stamps[path] == present
        if not (is_as_it_was or (present and until < _date(present) <= now)):
            changed.append(path)
    return changed


def changed_during(root: str, start: float, end: float) -> list[str]:
    """List the paths whose dates are in this span, where no snapshot was taken. Deletions do not show."""
    git = open_worktree(root)
    commit, paths = _listing(root, git) or (None, [])
    paths += committed_since(git, start) if git and commit else []
    stamps = {path: stamp(os.path.join(root, path)) for path in paths}
    return sorted(path for path, each in stamps.items() if each and start <= _date(each) <= end)


def _listing(root: str, git: Git | None) -> tuple[str | None, list[str]] | None:
    if git:
        return uncommitted(git)
    paths, room = [], _MOST_ENTRIES_OUTSIDE_GIT
    for folder, subfolders, names in islice(os.walk(root), _MOST_ENTRIES_OUTSIDE_GIT):
        if (room := room - len(names) - len(subfolders)) < 0:
            return None
        subfolders[:] = [name for name in subfolders if name[0] != "." and name not in _GENERATED_FOLDERS]
        paths += [os.path.relpath(os.path.join(folder, name), root).replace(os.sep, "/") for name in names]
    return None, paths


def _date(file_stamp: list[int]) -> float:
    return file_stamp[0] / 1e9
