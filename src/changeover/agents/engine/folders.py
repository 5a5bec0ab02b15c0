"""The folder in which a task's work now happens, which may not be where its run was started."""

import os

from changeover.agents.registry import agent_named
from changeover.core.tasks import Session, Task
from changeover.system.worktrees import project_root


def working_folder(task: Task) -> str | None:
    """Return where the task's latest session works, or None if that is unknown, or the folder is gone."""
    for leg in reversed(task.legs):
        for folder in (leg.session and _folder_of(leg.session), leg.folder):
            if folder and os.path.isdir(folder):
                return os.path.realpath(folder)
    return None


def recorded_folder(task: Task) -> str | None:
    """Return where the task's latest session says that it worked, even if that folder is gone."""
    return next(filter(None, map(_folder_of, reversed(task.sessions))), None)


def _folder_of(session: Session) -> str | None:
    transcripts = agent_named(session.agent).transcripts
    return None if transcripts.modified_at(session) is None else transcripts.working_folder(session)


def folder_after_cd(first: str | None, latest: str | None) -> str | None:
    """Return where a session works, for an agent whose folder follows the `cd` of its commands.

    That is where it began, unless it has since moved to another git worktree. A `cd` into a subfolder is no
    move, because an agent that was started there could not write to the rest of the project.
    """
    if not (first and latest and os.path.isabs(latest) and os.path.isdir(latest)):
        return first
    old_root, new_root = project_root(first), project_root(latest)
    if new_root == old_root or not os.path.exists(os.path.join(new_root, ".git")):
        return first
    is_nested = new_root.startswith(old_root + os.sep)
    return first if is_nested and not is_linked_worktree(new_root) else new_root


def is_linked_worktree(root: str) -> bool:
    """Whether `git worktree add` made it. A submodule or a vendored clone is no such thing."""
    marker = os.path.join(root, ".git")
    if not os.path.isfile(marker):
        return False
    with open(marker, "rb") as file:
        return b"/worktrees/" in file.readline(4096)
