"""Which project a folder belongs to. Every hook call asks, so this starts no process."""

from __future__ import annotations

import os


def project_root(folder: str) -> str:
    """The git worktree that holds `folder`, or the folder itself if there is none."""
    start = current = os.path.realpath(folder)
    while not os.path.exists(os.path.join(current, ".git")):
        current, name = os.path.split(current)
        if not name:
            return start
    return current
