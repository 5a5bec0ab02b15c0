"""Finds and deletes our state.

A folder that the user chose may hold anything, so each item is checked first.
"""

import glob
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress

from changeover.config.load import load_config
from changeover.core.errors import UserError
from changeover.project.workspace import Workspace
from changeover.state import layout
from changeover.state.layout import Layout, RunLayout, is_unique_name
from changeover.system import files
from changeover.system.worktrees import project_root


def state_paths(workspace: Workspace | None) -> list[str]:
    """List all that `--purge` removes. `workspace` is None if the config cannot be read."""
    states, fault_log = _states(workspace), layout.fault_log_file()
    paths = [layout.cache_folder(), fault_log, f"{fault_log}.old"]
    paths += [path for folder in _file_folders(states) for path in _own_files(folder)]
    paths += [folder for state in states for folder in _own_projects(state)]
    return [path for path in paths if os.path.lexists(path)]


def purge(workspace: Workspace | None) -> None:
    for path in state_paths(workspace):
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        else:
            files.remove(path)
    states = _states(workspace)
    for folder in [*_file_folders(states), *(s.projects_folder for s in states), *(s.state for s in states)]:
        with suppress(OSError):  # it holds something that is not ours
            os.rmdir(folder)


def _states(workspace: Workspace | None) -> list[Layout]:
    """List the state folders: the default, this project's, and that of each entry under `projects`."""
    moved = [workspace.config.paths.context_dir] if workspace else []
    for project in workspace.config.projects if workspace else ():
        with suppress(UserError):  # one project's broken file must not keep the rest
            moved.append(load_config(project_root(layout.absolute(project))).paths.context_dir)
    return [Layout(state=state, root="") for state in dict.fromkeys(map(layout.state_folder, [*moved, None]))]


def _file_folders(states: list[Layout]) -> list[str]:
    unmoved = [layout.receipts_folder(), layout.backups_folder()]
    return unmoved + [f for s in states for f in (s.limits_folder, s.payers_folder, s.transcripts_folder)]


def _own_files(folder: str) -> Iterator[str]:
    for path in glob.glob(os.path.join(glob.escape(folder), "*"), include_hidden=True):
        name, _, extensions = os.path.basename(path).partition(".")
        has_our_name = is_unique_name(name) and extensions.startswith(("json", "bak"))
        is_our_kind = os.path.isfile(path) or path.endswith(files.PENDING_SUFFIX)
        if has_our_name and is_our_kind and _is_private(path):
            yield path


def _own_projects(state: Layout) -> Iterator[str]:
    """Yield our project folders. Each must hold a file of ours, as `report-20240101` also fits the name."""
    signs = list(_signs(state))
    for name in filter(is_unique_name, files.list_folder(state.projects_folder)):
        folder = os.path.join(state.projects_folder, name)
        if not _is_private(folder) or os.path.lexists(os.path.join(folder, ".git")):
            continue
        is_empty = not any(found for _, _, found in os.walk(folder))
        if is_empty or any(glob.glob(sign, root_dir=folder) for sign in signs):
            yield folder


def _signs(state: Layout) -> Iterator[str]:
    """Yield patterns, within a project's folder, for our files and their locks and temporary files."""
    run = RunLayout(folder=os.path.join(state.runs_folder, "*"))
    paths = [
        *(os.path.join(state.project_folder, name) for name in layout.BUNDLE_FILES),
        os.path.join(state.handoffs_folder, "*", layout.PROMPT_FILE),
        os.path.join(state.sessions_folder, f"*-{'[0-9a-f]' * 8}."),
        state.notes_file,
        state.index_file,
        state.forgotten_file,
        state.worktree_file,
        state.task_file("*"),
        state.guardrails_file("*"),
        state.changes_file("*"),
        state.origin_file("*"),
        run.run_file,
        run.held_prompt_file,
    ]
    return (f"{os.path.relpath(path, state.project_folder)}*" for path in paths)


def _is_private(path: str) -> bool:
    return sys.platform == "win32" or not stat.S_IMODE(os.lstat(path).st_mode) & 0o077
