"""Copies a session into another account's folder, without changing a byte that is already there."""

import os
import shutil
from collections.abc import Iterable
from io import BufferedReader

from msgspec import Struct

from changeover.system.files import make_folder, open_private, remove

_BLOCK_BYTES = 1 << 20


class Addition(Struct, frozen=True):
    """What we added to an agent's folder: a new file, or the end of one."""

    path: str
    size_before: int | None = None
    """None if the file is new."""

    def undo(self) -> None:
        if self.size_before is None:
            remove(self.path)
        else:
            os.truncate(self.path, self.size_before)


def copy_files(paths: Iterable[str], source_home: str, target_home: str) -> list[Addition] | None:
    """Give `target_home` the files of a session, of which the transcript comes first.

    Returns None, and copies nothing, if the account has a version of the transcript that went another way.
    """
    additions: list[Addition] = []
    try:
        for index, source in enumerate(paths):
            target = path_in(target_home, source, source_home)
            if not os.path.exists(target):
                additions.append(Addition(target))
                _replace(target, source)
            elif index == 0 or source.endswith(".jsonl"):
                if not _extend(target, source, additions) and index == 0:
                    return None
            elif os.path.getmtime(source) > os.path.getmtime(target):  # such as an entry of the task list
                _replace(target, source)
    except OSError:
        for addition in additions:
            addition.undo()
        raise
    return additions


def path_in(target_home: str, path: str, source_home: str) -> str:
    """The place in `target_home` that `path` has in `source_home`."""
    return os.path.join(target_home, os.path.relpath(path, source_home))


def _replace(target: str, source: str) -> None:
    make_folder(os.path.dirname(target))
    partial = f"{target}.tmp"
    try:
        with open(source, "rb") as original, open(partial, "wb", opener=open_private) as copy:
            shutil.copyfileobj(original, copy, _BLOCK_BYTES)
        os.replace(partial, target)
    finally:
        remove(partial)


def _extend(target: str, source: str, additions: list[Addition]) -> bool:
    """Append what `source` has gained since the two were equal. Returns False if `target` has changed too."""
    if os.path.samefile(source, target):  # Some users link their accounts' session folders.
        return True
    with open(source, "rb") as longer:
        if not _begins_with(longer, target):
            return False
        additions.append(Addition(target, longer.tell()))
        with open(target, "ab") as shorter:
            shutil.copyfileobj(longer, shorter, _BLOCK_BYTES)
    return True


def _begins_with(file: BufferedReader, path: str) -> bool:
    with open(path, "rb") as start:
        blocks = iter(lambda: start.read(_BLOCK_BYTES), b"")
        return all(file.read(len(block)) == block for block in blocks)
