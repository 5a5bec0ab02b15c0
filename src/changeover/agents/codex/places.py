"""Where Codex keeps its rollouts."""

import os
from collections.abc import Iterator

from changeover.agents.shared import session_files

_NAME_BEFORE_ID = len("rollout-2027-01-02T16-54-27-")


def rollouts(folder: str, depth: int = 3) -> Iterator[os.DirEntry[str]]:
    """Every rollout under `folder`, the one that was started last first."""
    for entry in sorted(session_files.entries(folder), key=lambda entry: entry.name, reverse=True):
        if entry.name.endswith((".jsonl", ".jsonl.zst")):
            yield entry
        elif depth:
            yield from rollouts(entry.path, depth - 1)


def files_in(home: str, wanted_id: str) -> Iterator[str]:
    for name in ("sessions", "archived_sessions"):
        yield from (file.path for file in rollouts(os.path.join(home, name)) if _has_id(file.name, wanted_id))


def files_near(path: str, wanted_id: str) -> Iterator[str]:
    """Beside the rollout at `path`, or else in the home that holds it."""
    folder = os.path.dirname(os.path.abspath(path))
    yield from (file.path for file in rollouts(folder, 0) if _has_id(file.name, wanted_id))
    for _ in range(4):
        folder, name = os.path.split(folder)
        if name in ("sessions", "archived_sessions"):
            yield from files_in(folder, wanted_id)


def base_file(path: str, base_id: str) -> str | None:
    """The file whose history the rollout at `path` continues."""
    return next(
        (file for file in files_near(path, base_id) if _ids(os.path.basename(file))[-1] == base_id), None
    )


def _has_id(name: str, wanted_id: str) -> bool:
    return wanted_id in name and wanted_id in _ids(name)


def _ids(name: str) -> list[str]:
    """A thread's first file is named by its id, and a later one by `<thread id>_<its own id>`."""
    return name.partition(".")[0][_NAME_BEFORE_ID:].split("_")
