"""The redacted files that hold what a handoff or a reminder had to leave out."""

import os

from changeover.state.layout import Layout
from changeover.system import files

RECORD_BYTES = 2_000_000
_KEPT_RECORDS = 50


def record_file(layout: Layout, name: str) -> str:
    """Return a record's path. `name` must begin with the task's id, so that the files sort by time."""
    return os.path.join(layout.project_folder, "records", f"{name}.md")


def write_record(path: str, text: str) -> None:
    files.write_atomically(path, text)
    folder, name = os.path.split(path)
    for old in [other for other in files.list_folder(folder) if other != name][: 1 - _KEPT_RECORDS]:
        files.remove(os.path.join(folder, old))
