"""Finding and reading the instruction files that an agent loads."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from changeover.agents.setup.values import Instruction, Left, Places
from changeover.redaction.files import is_secret_file
from changeover.system.links import is_below, may_follow
from changeover.system.worktrees import project_root

MAX_FILE_BYTES = 1 << 20
_MAX_IMPORT_HOPS = 4
_CODE = re.compile(r"^ {0,3}(`{3,}|~{3,}).*?(?:^ {0,3}\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_CODE_OR_COMMENT = re.compile(
    rf"{_CODE.pattern}|(?P<comment>^ {{0,3}}<!--.*?(?:-->\n?|\Z))", re.DOTALL | re.MULTILINE
)
_IMPORT = re.compile(r"@(?<!\S@)((?:\\ |[^\s\\#])+)")


def folders_above(folder: str, top: str | None = None) -> list[str]:
    """Each folder from `top`, or else from the file system's root, down to and including `folder`."""
    every = [*map(str, reversed(Path(folder).parents)), folder]
    return every[every.index(top) :] if top in every else every


def files_named(entries: Sequence[str | tuple[str, ...]], folder: str) -> Iterator[str]:
    """The files that the entries of `Places` name, in one folder."""
    for entry in entries:
        globs = [entry] if isinstance(entry, str) else entry
        matches = (sorted(glob.glob(each, root_dir=folder, recursive=True)) for each in globs)
        paths = (os.path.normpath(os.path.join(folder, name)) for name in next(filter(None, matches), []))
        yield from filter(os.path.isfile, paths)


def project_files(entries: Sequence[str | tuple[str, ...]], folders: Iterable[str]) -> Iterator[str]:
    """Those in each of `folders`. A hidden folder in the user's home is some account's, and no project's."""
    home = os.path.realpath(os.path.expanduser("~"))
    for folder in folders:
        paths = files_named(entries, folder)
        yield from (
            path for path in paths if not (folder == home and path.startswith(os.path.join(home, ".")))
        )


class InstructionReader:
    """Reads each file once, with its imports, in the order in which the agent does."""

    def __init__(self, places: Places, folder: str, is_denied: Callable[[str], bool]) -> None:
        self._places, self._folder, self._is_denied = places, folder, is_denied
        self._root = project_root(folder)
        self._seen: set[str] = set()

    def read(self, subfolders: Iterable[str] = ()) -> Iterator[Instruction | Left]:
        places = self._places
        for path in files_named(places.user_instructions, self._folder):
            yield from self._file(path, is_users=True)
        folders = folders_above(self._folder, None if places.reads_parent_folders else self._root)
        for path in project_files(places.project_instructions, folders):
            yield from self._file(path)
        for folder in subfolders:
            for path in files_named(places.project_instructions, folder):
                yield from self._file(path, scope=folder)
        yield from places.inline_instructions

    def _file(
        self, path: str, *, is_users: bool = False, scope: str | None = None, hops: int = 0
    ) -> Iterator[Instruction | Left]:
        real = os.path.realpath(path)
        if real in self._seen or any(fnmatch(path, each) for each in self._places.excluded_instructions):
            return
        self._seen.add(real)
        try:
            text = self._text(path, is_users)
        except ValueError as problem:
            yield Left("instructions", path, str(problem))
            return
        if text.strip():
            yield Instruction(path, text.strip(), scope)
        if self._places.imports and hops < _MAX_IMPORT_HOPS:
            for imported in _imports(text, os.path.dirname(real)):
                if is_users or self._places.imports == "anywhere" or is_below(imported, self._folder):
                    yield from self._file(imported, is_users=is_users, scope=scope, hops=hops + 1)

    def _text(self, path: str, is_users: bool) -> str:
        """Raises `ValueError`, with the reason, for a file that is not to be sent."""
        if self._is_denied(path):
            raise ValueError("you denied reading it")
        if not is_users and is_below(path, self._root) and not may_follow(path, self._root):
            raise ValueError("it links out of the project, or to a private file")
        if is_secret_file(os.path.realpath(path)):
            raise ValueError("it is a file of secrets")
        try:
            with open(path, "rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except OSError:
            raise ValueError("it cannot be read") from None
        if len(data) > MAX_FILE_BYTES or b"\0" in data:
            raise ValueError(f"it is not UTF-8 text of up to {MAX_FILE_BYTES >> 20} MB")
        text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        if self._places.drops_comments and "<!--" in text:
            return _CODE_OR_COMMENT.sub(lambda found: "" if found["comment"] else found[0], text)
        return text


def _imports(text: str, folder: str) -> Iterator[str]:
    """The file of each `@path` outside code, where it would only be an example."""
    for written in _IMPORT.findall(_CODE.sub(" ", text)) if _IMPORT.search(text) else ():
        if not written.startswith("//"):  # On Windows, looking for a share would contact its host.
            path = os.path.normpath(os.path.join(folder, os.path.expanduser(written.replace("\\ ", " "))))
            if os.path.isfile(path):
                yield path
