"""Finds the other files of a Codex thread."""

import os
from collections.abc import Iterator

_FOLDERS = ("sessions", "archived_sessions")
_NAME_BEFORE_ID = len("rollout-2027-01-02T16-54-27-")


def files_near(path: str, thread_id: str) -> Iterator[str]:
    """Yield a thread's files that are beside the rollout at `path`, and then those anywhere in its home."""
    folder = os.path.dirname(os.path.abspath(path))
    yield from _files_under(folder, thread_id, depth=0)
    for _ in range(4):
        folder, name = os.path.split(folder)
        if name in _FOLDERS:
            for each in _FOLDERS:
                yield from _files_under(os.path.join(folder, each), thread_id, depth=3)


def base_file(path: str, base_id: str) -> str | None:
    """Return the file whose history the rollout at `path` continues."""
    files = files_near(path, base_id)
    return next((file for file in files if _ids(os.path.basename(file))[-1] == base_id), None)


def _files_under(folder: str, thread_id: str, depth: int) -> Iterator[str]:
    """Names begin with a date, so in reverse order the latest comes first."""
    try:
        names = sorted(os.listdir(folder), reverse=True)
    except OSError:
        return
    for name in names:
        if name.endswith((".jsonl", ".jsonl.zst")):
            if thread_id in name and thread_id in _ids(name):
                yield os.path.join(folder, name)
        elif depth:
            yield from _files_under(os.path.join(folder, name), thread_id, depth - 1)


def _ids(name: str) -> list[str]:
    """A thread's first file is named by its id, and a later one by `<thread id>_<its own id>`."""
    return name.partition(".")[0][_NAME_BEFORE_ID:].split("_")
