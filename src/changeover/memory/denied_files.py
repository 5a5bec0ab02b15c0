"""Tells which files the user denied to an agent, so that no handoff, briefing or hit shows them."""

import os
import re
from collections.abc import Sequence
from functools import cache

from changeover.core.tasks import Task
from changeover.guardrails.patterns import split_at_wildcard
from changeover.guardrails.rules import Action, Guardrails
from changeover.project.guardrails import everyones_guardrails
from changeover.project.workspace import Workspace
from changeover.state.tasks import load_task
from changeover.system.worktrees import project_root


class DeniedFiles:
    """The file rules of every account and of one task. It is false if no rule forbids reading.

    Every account counts, and not only those that the task has been in, because any of them may be the reader.
    """

    def __init__(
        self,
        workspace: Workspace,
        task: Task | None = None,
        folder: str | None = None,
        other_roots: Sequence[str] = (),
    ) -> None:
        """Read the rules. With no `task`, those of the run around this process count.

        `folder` is where the work has moved to, and `other_roots` are more worktrees of the repository.
        """
        if task is None:
            task = _enclosing_task(workspace)
        self._folders = list(dict.fromkeys([folder or workspace.folder, workspace.folder, workspace.root]))
        folders = [*self._folders, *filter(os.path.isdir, other_roots)]
        self._roots = list(dict.fromkeys([*map(project_root, folders), *other_roots]))
        rules = everyones_guardrails(workspace, task, list(dict.fromkeys(map(os.path.realpath, folders))))
        self._guardrails = Guardrails.of(rule for rule in rules if rule.kind == "read")
        self._edit_rules = Guardrails.of(rule for rule in rules if rule.kind == "edit")
        self._required_words = {
            word.casefold() for rule in self._guardrails for word in _required_words(rule.pattern)
        }
        self._real_folder = cache(os.path.realpath)

    def __bool__(self) -> bool:
        return bool(self._guardrails)

    def hides(self, path: str) -> bool:
        """Whether a file may not be read. A path from the project's root is tried in each worktree."""
        paths = (os.path.join(root, path) for root in self._roots)
        return bool(self) and any(self._may_hide(each) and self._guardrails.hides(each) for each in paths)

    def locks(self, name: str) -> bool:
        """Whether a memory file may not be changed. It is looked for in any letter case."""
        from changeover.memory.files import find_files  # A handoff never asks this, and need not load it.

        edits = (
            Action("edit", os.path.join(root, spelling))
            for root in self._roots
            for spelling in (name, *find_files(root, [name]).values())
        )
        return self._edit_rules.broken_by(edits) is not None

    def names_hidden(self, command: str) -> bool:
        """Whether a shell line reads a hidden file, or writes one and so may hold its text."""
        if not self:
            return False
        # Imported here, so that a handoff with no rules does not wait for the shell parser.
        from changeover.guardrails.commands import actions_of
        from changeover.guardrails.shell import TooIntricateError

        actions = (action for folder in self._folders for action in actions_of(command, folder))
        try:
            return any(self._hides_target(a.target) for a in actions if a.kind in ("read", "edit"))
        except TooIntricateError:
            return True

    def _hides_target(self, path: str) -> bool:
        """Whether an absolute path is hidden, or the same file in another worktree is."""
        prefixes = (os.path.join(root, "") for root in self._roots)
        return self._guardrails.hides(path) or any(
            self.hides(path.removeprefix(prefix)) for prefix in prefixes if path.startswith(prefix)
        )

    def _may_hide(self, path: str) -> bool:
        """Rule out most paths cheaply, because the full check is too slow for every file of a repository."""
        spellings = f"{path} {self._real_folder(os.path.dirname(path))}".casefold()
        return any(word in spellings for word in self._required_words) or os.path.islink(path)


def _enclosing_task(workspace: Workspace) -> Task | None:
    from changeover.state.run import enclosing_run  # A handoff names its task, and need not load runs.

    if not (run := enclosing_run()):
        return None
    return load_task(workspace.layout, run.task_id) or Task(id=run.task_id)


def _required_words(pattern: str) -> list[str]:
    """Return words of which every path that matches `pattern` contains at least one."""
    fixed, rest = split_at_wildcard(pattern)
    plain_part = re.split(r"[\[\\]", rest)[0]
    if longest := max(re.split(r"[*?/]", plain_part), key=len):
        return [longest]
    return [os.path.basename(fixed), os.path.basename(os.path.realpath(fixed))]
