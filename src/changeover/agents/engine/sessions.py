"""Finds an agent's sessions, from a description of where it keeps their files."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from itertools import islice
from stat import S_ISREG

import msgspec
from msgspec import Struct

from changeover.core.errors import UserError
from changeover.core.events import Event, Prompt, Reply
from changeover.core.tasks import Session
from changeover.fastpath.values import parse_object, text
from changeover.state.layout import comparable, first_folders_file
from changeover.system.files import read_bytes, write_atomically
from changeover.system.stream import COMPRESSED_SUFFIX, open_unpacked
from changeover.system.worktrees import project_root

Wanted = Callable[[str, float], bool]
"""Whether a file is worth opening, by its path and the time of its last change."""
_Dated = tuple[float, str]
"""The time of a file's last change, and its path."""

# Only this many of the newest sessions are checked for a move, since that means reading their ends.
_CHECKED_FOR_A_MOVE = 50
_GLANCE_BYTES = 4 << 10
# Most searches end among this many of the newest files, before the cache would repay its loading.
_READ_DIRECTLY = 100
# Opening this many files costs about as much as writing the cache.
_WORTH_SAVING = 300


class Header(Struct, frozen=True):
    """What the start of a session's file says about it."""

    id: str
    folder: str | None = None
    """Where the session was started, if the file says."""
    parent_id: str | None = None
    """For a subagent: the session that started it, or "" if that is not known."""
    is_users: bool = True
    """False for a session that the agent started for a purpose of its own."""


_LISTINGS: ContextVar[dict[tuple[str, str], list[_Dated]] | None] = ContextVar("listings", default=None)
"""Inside `listed_once`: the files that have been found, by folder and pattern."""
UNWRITTEN: ContextVar[dict[str, tuple[float, list[str]]] | None] = ContextVar("unwritten", default=None)
"""Inside `kept_in_memory`: the time and lines of each transcript of our own, by the path it would have."""


class Worktree:
    """The worktree whose sessions are wanted, with any others that are searched in the same pass."""

    def __init__(self, root: str, other_roots: Sequence[str] = ()) -> None:
        self.root = root
        self.others = [Worktree(other) for other in other_roots]
        self._roots = {comparable(os.path.realpath(each)) for each in (root, *other_roots)}
        self._spellings = (*self._roots, *map(comparable, (root, *other_roots)))
        self._removed = tuple(os.path.join(each, "") for each in self._roots if not os.path.exists(each))
        self.holds = cache(self._holds)
        """Whether a folder is in one of these worktrees, and not in another that is nested in it."""

    def _holds(self, folder: str) -> bool:
        if not os.path.isabs(folder) or "\0" in folder:
            return False
        # Most old sessions are of folders that are gone, and resolving each of those would be slow.
        if not (comparable(folder).startswith(self._spellings) or os.path.exists(folder)):
            return False
        if comparable(project_root(folder)) in self._roots:
            return True
        # A removed worktree has no `.git` for `project_root` to find.
        return comparable(os.path.join(os.path.realpath(folder), "")).startswith(self._removed)


class SessionFiles(Struct, frozen=True):
    """The sessions of an agent that keeps each one in a file."""

    agent: str
    patterns: tuple[str, ...]
    """Where the files are in the agent's home, such as `sessions/*/{id}.jsonl`. Compressed ones match too.

    A name with a wildcard must start with one, and has at most one fixed part before its last.
    """
    read_header: Callable[[str], Header | None]
    """Returns None for a file that is not this agent's."""
    read_events: Callable[[Session], Iterator[Event]]
    is_for_worktree: Callable[[str, Worktree], bool | None] | None = None
    """Judges the folder that a pattern's first `*` matches, for an agent that has one for each project.

    It returns None where only the sessions in the folder can tell.
    """
    folder_after_rename: Callable[[str], str | None] = lambda path: None
    """Where the session in a file was last resumed, if the folder that it began in is gone."""

    def find_sessions(
        self, home: str, root: str | None, is_wanted: Wanted | None = None, other_roots: Sequence[str] = ()
    ) -> Iterator[Session]:
        worktree = None if root is None else Worktree(root, other_roots)
        files, own_projects = self._candidates(home, worktree)
        paths = _newest_first(files, is_wanted)
        found: set[str] = set()
        folders = _first_folders(home, (path for path in paths if not path.startswith(own_projects)))
        for rank, path in enumerate(paths):
            is_claimed = path.startswith(own_projects)
            if worktree and not is_claimed and not worktree.holds(folder := next(folders) or ""):
                is_claimed = rank < _CHECKED_FOR_A_MOVE and self._has_moved_to(worktree, path)
                if folder and not is_claimed:
                    continue
            header = self.read_header(path)
            # One session can span several files, and then the newest leads to all of it.
            if header is None or header.parent_id is not None or not header.is_users or header.id in found:
                continue
            session = Session(agent=self.agent, id=header.id, path=path)
            if worktree:
                # A session names its first folder for good, even after that has been renamed.
                is_here = is_claimed and not (header.folder and os.path.exists(header.folder))
                is_here = is_here or worktree.holds(header.folder or "")
                if not (is_here and self._has_conversation(session)):
                    continue
            found.add(header.id)
            yield session

    def session_by_id(self, home: str, session_id: str) -> Session | None:
        if not is_plain_id(session_id):
            return None
        patterns = (pattern.format(id=session_id) for pattern in self.patterns)
        for path in newest_first(path for pattern in patterns for path in _matches(home, pattern)):
            header = self.read_header(path)
            if header and header.id == session_id:
                return self._session(path, header)
            # A session that has only just begun may have no header yet.
            if header is None and session_id in os.path.splitext(path)[0].split(os.sep)[-2:]:
                return Session(agent=self.agent, id=session_id, path=path)
        return None

    def session_at(self, path: str) -> Session | None:
        header = self.read_header(os.path.abspath(path)) if os.path.isfile(path) else None
        return self._session(path, header) if header else None

    def modified_at(self, session: Session) -> float | None:
        return modified_at(session)

    def working_folder(self, session: Session) -> str | None:
        """Return the folder in which the session was started."""
        header = self.read_header(session.path) if os.path.isfile(session.path) else None
        return possible_folder(header.folder) if header else None

    def _session(self, path: str, header: Header) -> Session:
        if header.parent_id is not None:
            raise subagent_error(path, header.parent_id)
        return Session(agent=self.agent, id=header.id, path=os.path.abspath(path))

    def _candidates(self, home: str, worktree: Worktree | None) -> tuple[list[_Dated], tuple[str, ...]]:
        """List the files that may be of the worktree, and the projects' folders that are named after it."""
        files: list[_Dated] = []
        own_projects = []
        for pattern in (pattern.format(id="*") for pattern in self.patterns):
            if not self.is_for_worktree:
                files += _listed(home, pattern)
                continue
            above, _, below = pattern.partition("/*/")
            for project in _matches(home, f"{above}/*"):
                asked = (worktree, *worktree.others) if worktree else ()
                verdicts = {self.is_for_worktree(project, each) for each in asked}
                if True in verdicts:
                    own_projects.append(os.path.join(project, ""))
                if verdicts != {False}:
                    files += _listed(project, below)
        return files, tuple(own_projects)

    def _has_moved_to(self, worktree: Worktree, path: str) -> bool:
        folder = self.folder_after_rename(path)
        return folder is not None and worktree.holds(folder)

    def _has_conversation(self, session: Session) -> bool:
        return any(isinstance(event, Prompt | Reply) for event in self.read_events(session))


def modified_at(session: Session) -> float | None:
    try:
        return os.stat(session.path).st_mtime
    except OSError:
        return None


def possible_folder(recorded: str | None) -> str | None:
    """None for a path that no system would take. A crash can leave NULs anywhere in a transcript."""
    return None if recorded and "\0" in recorded else recorded


def is_plain_id(session_id: str) -> bool:
    """Whether an id can be part of a file name without naming some other file."""
    return session_id.replace("-", "").replace("_", "").isalnum()


def entries(folder: str) -> list[os.DirEntry[str]]:
    """List a folder. One that is missing or closed to us counts as empty."""
    try:
        with os.scandir(folder) as found:
            return list(found)
    except OSError:
        return []


def newest_first(paths: Iterable[str], is_wanted: Wanted | None = None) -> list[str]:
    """Sort the paths that are files by the time of their last change."""
    return _newest_first(_dated(paths), is_wanted)


@contextmanager
def kept_in_memory() -> Iterator[None]:
    """Keep the transcripts that we would write in memory, for a command that promises to write nothing."""
    token = UNWRITTEN.set({})
    try:
        yield
    finally:
        UNWRITTEN.reset(token)


@contextmanager
def listed_once() -> Iterator[None]:
    """Within the block, several searches share one look at the files. It is for a moment's work only."""
    listings = _LISTINGS.get()
    token = _LISTINGS.set({} if listings is None else listings)
    try:
        yield
    finally:
        _LISTINGS.reset(token)


def stop_sharing_listings() -> None:
    """End `listed_once` early, before a wait during which sessions may change."""
    if listings := _LISTINGS.get():
        listings.clear()  # An outer block has them too.
    _LISTINGS.set(None)


def subagent_error(path: str, parent_id: str) -> UserError:
    parent = f": --session {parent_id}" if is_plain_id(parent_id) else "."
    return UserError(f"{path} is a subagent's transcript, not yours. Use the session that started it{parent}")


def _newest_first(files: Iterable[_Dated], is_wanted: Wanted | None) -> list[str]:
    return [path for at, path in sorted(files, reverse=True) if is_wanted is None or is_wanted(path, at)]


def _listed(folder: str, pattern: str) -> list[_Dated]:
    """List the files that match a pattern. They are sorted, which makes each later sorting quick."""
    if (listings := _LISTINGS.get()) is None:
        listings = {}
    if (folder, pattern) not in listings:
        listings[folder, pattern] = sorted(_dated(_matches(folder, pattern)), reverse=True)
    return listings[folder, pattern]


def _dated(paths: Iterable[str]) -> Iterator[_Dated]:
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            continue
        if S_ISREG(status.st_mode):
            yield status.st_mtime, path


def _matches(folder: str, pattern: str) -> list[str]:
    """Expand the wildcards of a relative pattern. Its other parts are not checked to exist."""
    paths = [folder]
    for part in pattern.split("/"):
        if "*" in part:
            paths = [match for path in paths for match in _matches_in(path, part)]
        elif part == "..":
            paths = [os.path.dirname(os.path.abspath(path)) for path in paths]
        else:
            paths = [os.path.join(path, part) for path in paths]
    return paths


def _matches_in(folder: str, name_pattern: str) -> list[str]:
    """List the paths in a folder whose names fit a pattern of the form `*middle*end`."""
    start, _, end = name_pattern.rpartition("*")
    middle, ends, prefix = start.strip("*"), (end, end + COMPRESSED_SUFFIX), os.path.join(folder, "")
    try:
        return [prefix + name for name in os.listdir(folder) if middle in name and name.endswith(ends)]
    except OSError:
        return []


def _first_folders(home: str, paths: Iterator[str]) -> Iterator[str | None]:
    """Yield the folder that each file names at its start, or None if it names none there.

    That folder never changes, so where there are many sessions it is cached, and each file is opened once.
    """
    yield from map(_stated_folder, islice(paths, _READ_DIRECTLY))
    cache_file, known = first_folders_file(home), {}
    with suppress(OSError, ValueError):
        known = msgspec.json.decode(read_bytes(cache_file) or b"{}", type=dict[str, str])
    new = {}
    try:
        for path in paths:
            if path not in known and (folder := _stated_folder(path)):
                known[path] = new[path] = folder
            yield known.get(path)
    finally:
        if len(new) >= _WORTH_SAVING:
            with suppress(OSError, ValueError):  # In an agent's sandbox the cache is read-only.
                write_atomically(cache_file, msgspec.json.encode(known).decode())


def _stated_folder(path: str) -> str | None:
    """Find the `cwd` in a file's first bytes, at a tenth of the cost of reading its header."""
    head = b""
    with suppress(OSError), open_unpacked(path) as file:
        head = file.read(_GLANCE_BYTES)
    start = head.find(b'"cwd":"')
    field = parse_object(b"{%b}" % head[start : head.find(b'"', start + 7) + 1]) if start >= 0 else None
    return text(field.get("cwd")) if field else None
