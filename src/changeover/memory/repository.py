"""The worktrees of one repository, which share one index and one list of what is forgotten."""

import os
import time
from contextlib import suppress

from msgspec import Struct

from changeover.config.load import load_config
from changeover.config.schema import Config
from changeover.core.windows import DAY
from changeover.project.workspace import Workspace
from changeover.state.layout import WORKTREE_FILE, Layout, state_folder
from changeover.system import files
from changeover.system.worktrees import linked_worktrees, main_worktree


class _WorktreeRecord(Struct, frozen=True):
    """Ties a worktree to its repository. Git forgets that when the worktree is removed."""

    root: str
    main: str


class Repository(Struct, frozen=True, kw_only=True):
    shared: Layout
    """The main worktree's state, which holds the index."""
    worktrees: list[Layout]
    """The state of each worktree, removed ones too. The current one is first."""
    oldest_kept: float
    """A source that has not changed since this time has passed its retention."""

    @property
    def other_roots(self) -> list[str]:
        return [layout.root for layout in self.worktrees[1:]]


def open_repository(workspace: Workspace) -> Repository:
    """Find the worktrees that share the workspace's index. A project outside git is its only worktree."""
    shared = workspace.shared_layout
    roots = [workspace.root, shared.root, *linked_worktrees(workspace.root), *_recorded_roots(shared)]
    # The folder of a removed worktree may since have been used for another project.
    configs = {
        root: _config_of(root, workspace)
        for root in dict.fromkeys(roots)
        if root == workspace.root or not os.path.exists(root) or main_worktree(root) == shared.root
    }
    # A worktree to which the user gave a state folder of its own stays apart.
    together = {
        root: config
        for root, config in configs.items()
        if state_folder(config.paths.context_dir) == shared.state
    }
    worktrees = [Layout(state=shared.state, root=root) for root in together]
    for layout in worktrees:
        record_worktrees(layout)
    return Repository(
        shared=shared,
        worktrees=worktrees,
        # The longest retention counts, so that no worktree erases what another wants kept.
        oldest_kept=min(map(oldest_kept, together.values())),
    )


def record_worktrees(layout: Layout) -> None:
    """Write down a linked worktree's repository, so that the worktree can be found after its removal."""
    record = _WorktreeRecord(layout.root, main_worktree(layout.root))
    with suppress(OSError):  # In an agent's sandbox the state is read-only.
        if record.root != record.main and files.load_value(layout.worktree_file, _WorktreeRecord) != record:
            files.save_document(layout.worktree_file, record)


def oldest_kept(config: Config) -> float:
    """Return the time before which a source has passed its retention."""
    days = config.memory.retention_days
    return time.time() - days * DAY if days else 0


def _recorded_roots(shared: Layout) -> list[str]:
    roots = []
    for name in files.list_folder(shared.projects_folder):
        with suppress(OSError):
            record = files.load_value(
                os.path.join(shared.projects_folder, name, WORKTREE_FILE), _WorktreeRecord
            )
            if record and record.main == shared.root:
                roots.append(record.root)
    return roots


def _config_of(root: str, workspace: Workspace) -> Config:
    """Load a worktree's config. Only `projects` or a relative `context_dir` can make it matter here."""
    config = workspace.config
    may_differ = root != workspace.root and (config.projects or config.paths.context_dir)
    return load_config(root) if may_differ and os.path.exists(root) else config
