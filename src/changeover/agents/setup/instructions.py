"""Finding and reading the instruction files that an agent loads."""

import fnmatch
import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from changeover.agents.engine.settings import main_checkout
from changeover.agents.setup.values import Instruction, Left, Places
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


def project_files(entries: Sequence[str | tuple[str, ...]], folder: str, root: str) -> list[str]:
    """The files that the entries of `Places` name in one folder, at, above or below the project's `root`."""
    paths = list(_files_named(entries, folder, lambda path: not leaves_project(path, root)))
    is_home = folder == os.path.realpath(os.path.expanduser("~"))
    # A hidden folder in the user's home is some account's, and no project's.
    return [path for path in paths if not (is_home and path.startswith(os.path.join(folder, ".")))]


def leaves_project(path: str, root: str) -> bool:
    """Whether `path` is in the project, or in the checkout around its worktree, and may not be followed."""
    holder = next((each for each in (root, main_checkout(root)) if is_below(path, each)), None)
    return holder is not None and not may_follow(path, holder)


def _files_named(
    entries: Sequence[str | tuple[str, ...]], folder: str, may_enter: Callable[[str], bool]
) -> Iterator[str]:
    for entry in entries:
        globs = [entry] if isinstance(entry, str) else entry
        yield from next(filter(None, (sorted(_matches(each, folder, may_enter)) for each in globs)), [])


def _matches(pattern: str, folder: str, may_enter: Callable[[str], bool]) -> Iterator[str]:
    """A folder that may not be entered is given in place of its files, so that it can be named."""
    start, is_deep, name = pattern.partition("**/")
    paths = [
        os.path.normpath(os.path.join(folder, each)) for each in glob.glob(start or ".", root_dir=folder)
    ]
    if not is_deep:
        yield from filter(os.path.isfile, paths)
        return
    # `glob` would follow links anywhere, and in circles.
    entered = set()
    for top in paths:
        for path, below, names in os.walk(top, followlinks=True):
            real, is_allowed = os.path.realpath(path), may_enter(path)
            if is_allowed and real not in entered:
                entered.add(real)
                matching = (os.path.join(path, each) for each in fnmatch.filter(names, name))
                yield from filter(os.path.isfile, matching)
            else:
                below.clear()
                yield from () if is_allowed else [path]


class InstructionReader:
    """Reads each file once, with its imports, in the order in which the agent does."""

    def __init__(self, places: Places, folder: str, is_denied: Callable[[str], bool]) -> None:
        self._places, self._folder, self._is_denied = places, folder, is_denied
        self._root = project_root(folder)
        self._seen: set[str] = set()

    def read(self, subfolders: Iterable[str] = ()) -> Iterator[Instruction | Left]:
        places = self._places
        for path in _files_named(places.user_instructions, self._folder, lambda path: True):
            yield from self._file(path, is_users=True)
        usual = folders_above(self._folder, None if places.reads_parent_folders else self._root)
        for folder in (*usual, *subfolders):
            for path in project_files(places.project_instructions, folder, self._root):
                yield from self._file(path, scope=None if folder in usual else folder)
        yield from places.inline_instructions

    def _file(
        self, path: str, *, is_users: bool = False, scope: str | None = None, hops: int = 0
    ) -> Iterator[Instruction | Left]:
        real = os.path.realpath(path)
        if real in self._seen or any(
            fnmatch.fnmatch(path, each) for each in self._places.excluded_instructions
        ):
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
        if not is_users and leaves_project(path, self._root):
            raise ValueError("it links out of the project, or to a private file")
        if _holds_secrets(os.path.realpath(path)):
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


def _holds_secrets(path: str) -> bool:
    if path.endswith(".md"):
        return False
    from changeover.redaction.files import is_secret_file  # A session's start seldom needs the redactor.

    return is_secret_file(path)


def _imports(text: str, folder: str) -> Iterator[str]:
    """The file of each `@path` outside code, where it would only be an example."""
    for written in _IMPORT.findall(_CODE.sub(" ", text)) if _IMPORT.search(text) else ():
        if not written.startswith("//"):  # On Windows, looking for a share would contact its host.
            path = os.path.normpath(os.path.join(folder, os.path.expanduser(written.replace("\\ ", " "))))
            # The path may end a sentence.
            yield from [each for each in (path, path.rstrip(".,;:!?)")) if os.path.isfile(each)][:1]
