"""What git knows of the work: no more than `git status` and `git diff` would show, and no denied file."""

from collections.abc import Callable, Collection, Sequence
from itertools import takewhile

from msgspec import Struct

from changeover.handoff.git_drivers import compare_with_index, with_diff_program, with_filter_off
from changeover.handoff.git_process import OUTPUT_LIMIT_BYTES, Git, open_worktree

_MAX_PATHS = 60
_DIFF_OPTIONS = ("-p", "-M", "--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules")
# Git's own threshold is 50%, which misses a short file with one line changed. A wrong match costs one diff.
_COPY_OPTIONS = ("--name-status", "-z", "-C20%", "--find-copies-harder", "--ignore-submodules")
_MAX_COPY_SOURCES = 300
_SHOWN_COMMITS = 5
_NAME_OPTIONS = ("-z", "--name-only", "--no-renames")
# No path begins with a slash, so one marks a commit among them.
_COMMIT_FORMAT = "--format=/%ct/%p/%h %s"
_COMMITTED_OPTIONS = ("-50", *_NAME_OPTIONS, "--format=", "--no-merges", "--first-parent")
_CHANGES = {"A": "added", "D": "deleted", "R": "renamed", "C": "copied"}
_UNTRACKED = "??"
_IN_CONFLICT = "UU"
_NOT_COMPARED = ".?"
# How many fields stand before the path, by the kind of entry in `git status --porcelain=v2`.
_FIELDS_BEFORE_PATH = {"1": 8, "2": 9, "u": 10, "?": 1}


class Repository(Struct):
    """The state of a git repository. Text is not yet redacted."""

    branch: str = ""
    """Empty on a detached HEAD."""
    changes: dict[str, str] = {}
    """Each path, with words such as `modified, staged`."""
    denied_changes: int = 0
    """How many more paths have changed, which the user denied and which are therefore not named."""
    has_commits: bool = False
    commits: list[str] = []
    """The last few. A partial clone may lack what it takes to list them."""
    committed: list[str] = []
    """The paths in the commits since the task began."""
    diff: str = ""


class _Commit(Struct):
    title: str
    """Its short id and its subject."""
    at: int
    is_merge: bool
    paths: list[str] = []


class _Change(Struct):
    """One entry of `git status`."""

    path: str
    state: str
    """Git's letter for the staged change, then that for the unstaged one. A dot means none."""
    source: str | None = None
    """The path that it was renamed or copied from."""

    @property
    def paths(self) -> list[str]:
        return [self.path, self.source] if self.source else [self.path]


def read_repository(
    root: str,
    *,
    with_diff: bool,
    edited: Collection[str] = (),
    since: float | None = None,
    is_denied: Callable[[str], bool] | None = None,
) -> Repository | None:
    """Read the branch, changes, commits and diff. Return None if `root` is no repository or git fails.

    A huge diff is narrowed to the `edited` paths. `is_denied` is asked about paths from `root`. Leave it out
    if the user denied none.
    """
    if not (git := open_worktree(root)):
        return None
    if not (status := _read_status(git)):
        return None
    headers = dict(entry[2:].split(" ", 1) for entry in status[:2])
    has_commits = headers["branch.oid"] != "(initial)"
    branch = headers.get("branch.head", "").removeprefix("(detached)")
    repository = Repository(branch=branch, has_commits=has_commits)
    if has_commits:
        repository.commits, repository.committed = _read_log(git, since)

    changes = _parse_changes(status)
    tracked = [path for change in changes if change.state != _UNTRACKED for path in change.paths]
    unfiltered = with_filter_off(git, tracked)
    changes = _without_false_changes(git, changes, unfiltered)
    repository.changes = _describe_all(changes)

    denied: set[str] = set()
    if is_denied:
        denied = {path for change in changes for path in change.paths if is_denied(path)}
        repository.denied_changes = len(denied & repository.changes.keys())
        repository.changes = {path: words for path, words in repository.changes.items() if path not in denied}
        repository.committed = [path for path in repository.committed if not is_denied(path)]
    if with_diff and tracked:
        shown = _changes_to_show(changes, denied | unfiltered | with_diff_program(git, tracked), edited)
        if is_denied and has_commits:
            shown = _without_copies(git, shown, is_denied)
        repository.diff = _read_diff(git, has_commits, shown, edited)
    return repository


def uncommitted(git: Git) -> tuple[str | None, list[str]] | None:
    """Return the last commit, if any, and the paths that differ from it. None means that git cannot say."""
    if not (status := _read_status(git)):
        return None
    commit = status[0].rpartition(" ")[2]
    paths = [path for change in _parse_changes(status) for path in change.paths]
    return None if commit == "(initial)" else commit, paths


def committed_since(git: Git, since: float) -> list[str]:
    names = git.entries("log", *_COMMITTED_OPTIONS, f"--max-age={int(since)}", "HEAD", "--")
    return [name for name in dict.fromkeys(names) if name]


def committed_between(git: Git, old: str | None, new: str) -> list[str]:
    """List the paths in which two commits differ. With no `old` commit, that is all of them."""
    if old is None:
        return git.entries("ls-tree", "-r", "-z", "--name-only", new)
    return git.entries("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new, "--")


def _read_status(git: Git) -> list[str]:
    untracked = [] if "status.showuntrackedfiles" in git.config else ["-uall"]
    return git.entries("status", "--porcelain=v2", "--branch", "-z", *untracked, "--ignore-submodules=dirty")


def _read_log(git: Git, since: float | None) -> tuple[list[str], list[str]]:
    """The last few commits, and the paths in those made `since`. One call of git usually tells both."""
    commits: list[_Commit] = []
    for entry in git.entries("log", f"-{_SHOWN_COMMITS}", *_NAME_OPTIONS, _COMMIT_FORMAT, "HEAD", "--"):
        if entry.startswith("/"):
            _, at, parents, title = entry.split("/", 3)
            commits.append(_Commit(title, int(at) if at.isdecimal() else 0, is_merge=" " in parents))
        elif commits:  # A line break stands before a commit's first path.
            commits[-1].paths.append(entry if commits[-1].paths else entry.removeprefix("\n"))
    recent = list(takewhile(lambda commit: since and commit.at >= int(since), commits))
    if since and (len(recent) == _SHOWN_COMMITS or any(commit.is_merge for commit in recent)):
        paths = committed_since(git, since)
    else:
        paths = list(dict.fromkeys(path for commit in recent for path in commit.paths))
    return [commit.title for commit in commits], paths


def _parse_changes(status: list[str]) -> list[_Change]:
    changes = []
    entries = iter(status)
    for entry in entries:
        if (kind := entry[:1]) in _FIELDS_BEFORE_PATH:
            path = entry.split(" ", _FIELDS_BEFORE_PATH[kind])[-1]
            state = {"?": _UNTRACKED, "u": _IN_CONFLICT}.get(kind, entry[2:4])
            source = next(entries, None) if kind == "2" else None
            if source or kind != "2":  # Output that was cut short can end before a rename's source.
                changes.append(_Change(path, state, source))
    return changes


def _without_false_changes(git: Git, changes: list[_Change], unfiltered: set[str]) -> list[_Change]:
    """Drop changes that git reports only because we turned a file's filter off.

    Git then compares the clear text with the filtered text that it stored, and always finds a difference.
    """
    doubtful = [change for change in changes if change.path in unfiltered and change.state[1] == "M"]
    verdicts = compare_with_index(git, [change.path for change in doubtful])
    for change in doubtful:
        verdict = verdicts.get(change.path)
        if verdict is None and change.state == ".M":
            change.state = _NOT_COMPARED
        elif verdict != "changed":
            change.state = f"{change.state[0]}."
    return [change for change in changes if change.state != ".."]


def _describe_all(changes: list[_Change]) -> dict[str, str]:
    described: dict[str, str] = {}
    for change in changes:
        described[change.path] = _describe(change.state)
        if change.source and "R" in change.state:
            described[change.source] = "renamed away"
    return described


def _describe(state: str) -> str:
    plain = {_UNTRACKED: "untracked", _IN_CONFLICT: "in conflict", _NOT_COMPARED: "touched, not compared"}
    if state in plain:
        return plain[state]
    staged, unstaged = state[0], state[1]
    change = _CHANGES.get(unstaged) or _CHANGES.get(staged, "modified")
    return f"{change}, {'unstaged' if staged == '.' else 'staged' if unstaged == '.' else 'partly staged'}"


def _changes_to_show(changes: list[_Change], withheld: set[str], edited: Collection[str]) -> list[_Change]:
    """The first changes whose text may be shown, starting with those to files that the agent edited."""
    # To git a path also stands for all that is below it, which matters once a folder has replaced a file.
    folders = {path[:end] for path in withheld for end, char in enumerate(path) if char == "/"}
    barred = withheld | folders
    allowed = [change for change in changes if change.state != _UNTRACKED and barred.isdisjoint(change.paths)]
    return sorted(allowed, key=lambda change: change.path not in edited)[:_MAX_PATHS]


def _without_copies(git: Git, changes: list[_Change], is_denied: Callable[[str], bool]) -> list[_Change]:
    """Leave out each new file that resembles a denied file of the last commit."""
    if not (added := [change.path for change in changes if "A" in change.state]):
        return changes
    sources = [*filter(is_denied, git.entries("ls-tree", "-r", "-z", "--name-only", "HEAD"))]
    copies = set()
    for start in range(0, len(sources), _MAX_COPY_SOURCES):
        paths = [*sources[start : start + _MAX_COPY_SOURCES], *added]
        # Each entry is a letter and a path, or for a copy or a rename, a letter with a score and two paths.
        entries = iter(git.entries("diff-index", *_COPY_OPTIONS, "HEAD", "--", *paths))
        for letter, _ in zip(entries, entries, strict=False):
            if letter.startswith(("C", "R")):
                copies.add(next(entries, ""))
    return [change for change in changes if change.path not in copies]


def _read_diff(git: Git, has_commits: bool, changes: Sequence[_Change], edited: Collection[str]) -> str:
    """Return the diff of `changes`, in whole lines. Git is given each path, so no other file can be in it."""
    base = "HEAD" if has_commits else git.run("hash-object", "-t", "tree", "--stdin").strip()

    def diff_of(chosen: Sequence[_Change]) -> str:
        paths = [path for change in chosen for path in change.paths]
        # `git diff` would rewrite the index, whatever GIT_OPTIONAL_LOCKS says.
        return git.run("diff-index", *_DIFF_OPTIONS, base, "--", *paths).rpartition("\n")[0] if paths else ""

    diff = diff_of(changes)
    if len(diff) > OUTPUT_LIMIT_BYTES // 4:
        return diff_of([change for change in changes if change.path in edited]) or diff
    return diff
