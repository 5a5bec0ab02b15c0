"""Finds our state. A folder that the user chose may hold anything, so each item must prove to be ours."""

import glob
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress

from changeover.storage import files, layout
from changeover.storage.layout import Layout, RunLayout, is_unique_name


def state_paths(context_dir: str | None) -> list[str]:
    """Every file and folder that `--purge` removes."""
    fault_log = layout.fault_log_file()
    paths = [layout.cache_folder(), fault_log, f"{fault_log}.old"]
    paths += [*_own_files(layout.receipts_folder()), *_own_files(layout.backups_folder())]
    for state in _state_folders(context_dir):
        paths += _own_files(os.path.dirname(Layout(state=state, root="").payer_file("", "")))
        paths += _own_files(os.path.dirname(Layout(state=state, root="").limits_file("")))
        paths += _own_files(Layout(state=state, root="").transcripts_folder)
        paths += _own_projects(Layout(state=state, root=""))
    return [path for path in paths if os.path.lexists(path)]


def purge(context_dir: str | None) -> None:
    folders = {layout.receipts_folder(), layout.backups_folder()}
    for path in state_paths(context_dir):
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        else:
            files.remove(path)
        if path != layout.cache_folder():
            folders.add(os.path.dirname(path))
    for folder in sorted({*folders, *_state_folders(context_dir)}, reverse=True):
        with suppress(OSError):  # it holds something that is not ours
            os.rmdir(folder)


def _state_folders(context_dir: str | None) -> list[str]:
    return list(dict.fromkeys([layout.state_folder(None), layout.state_folder(context_dir)]))


def _own_files(folder: str) -> Iterator[str]:
    for path in glob.glob(os.path.join(glob.escape(folder), "*"), include_hidden=True):
        name, _, extensions = os.path.basename(path).partition(".")
        has_our_name = is_unique_name(name) and extensions.startswith(("json", "bak"))
        if has_our_name and os.path.isfile(path) and _is_private(path):
            yield path


def _own_projects(state: Layout) -> Iterator[str]:
    """A name such as `report-20240101` looks like one of ours, so a file of ours must be in it too."""
    for name in files.list_folder(state.projects_folder):
        folder = os.path.join(state.projects_folder, name)
        if (
            not is_unique_name(name)
            or not _is_private(folder)
            or os.path.lexists(os.path.join(folder, ".git"))
        ):
            continue
        signs = [
            os.path.join(state.project_folder, layout.PROMPT_FILE),
            state.notes_file,
            state.index_file,
            state.task_file("*"),
            os.path.join(os.path.dirname(state.memo_file("", "")), f"*-{'[0-9a-f]' * 8}.*"),
            RunLayout(folder=os.path.join(state.runs_folder, "*")).run_file,
        ]
        patterns = (os.path.relpath(sign, state.project_folder) for sign in signs)
        is_empty = not any(found for _, _, found in os.walk(folder))
        if is_empty or any(glob.glob(pattern, root_dir=folder) for pattern in patterns):
            yield folder


def _is_private(path: str) -> bool:
    return sys.platform == "win32" or not stat.S_IMODE(os.lstat(path).st_mode) & 0o077
