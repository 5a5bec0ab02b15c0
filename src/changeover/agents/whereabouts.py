"""The folder in which a task's work now happens, which may not be where its run was started."""

import os
from importlib import import_module
from importlib.util import find_spec

from changeover.storage.project import project_root
from changeover.tasks import Session, Task


def working_folder(task: Task) -> str | None:
    """Where the task's latest session works. None if that is unknown, or the folder is gone."""
    for leg in reversed(task.legs):
        for folder in (leg.session and _folder_of(leg.session), leg.folder):
            if folder and os.path.isdir(folder):
                return os.path.realpath(folder)
    return None


def _folder_of(session: Session) -> str | None:
    """Where the session began, unless it has since moved to another git worktree.

    A `cd` into a subfolder is no move: an agent started there could not write to the rest of the project.
    """
    module = f"changeover.agents.{session.agent}.folders"
    ends: tuple[str | None, str | None] = (
        import_module(module).first_and_latest(session) if find_spec(module) else (None, None)
    )
    first, latest = ends
    if not (first and latest and os.path.isabs(latest) and os.path.isdir(latest)):
        return first
    old_root, new_root = project_root(first), project_root(latest)
    if new_root == old_root or not os.path.exists(os.path.join(new_root, ".git")):
        return first
    is_nested = new_root.startswith(old_root + os.sep)
    return first if is_nested and not _is_linked_worktree(new_root) else new_root


def _is_linked_worktree(root: str) -> bool:
    """Whether `git worktree add` made it. A submodule or a vendored clone is no such thing."""
    marker = os.path.join(root, ".git")
    if not os.path.isfile(marker):
        return False
    with open(marker, "rb") as file:
        return b"/worktrees/" in file.readline(4096)
