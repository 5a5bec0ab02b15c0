"""What git knows of the work. Nothing here writes the index, or runs a program that the repository names."""

import os
import subprocess
import threading
from collections.abc import Iterable

from msgspec import Struct

from changeover.programs import trusted_program

_OUTPUT_LIMIT_BYTES = 2 << 20
_PATIENCE_SECONDS = 5
_MAX_PATHS = 20
_SETTINGS = (
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.bigFileThreshold=1m",
    "log.showSignature=false",
)
_DIFF_OPTIONS = ("-p", "-M", "--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules")
_COMMITTED_OPTIONS = (
    "-50",
    "-z",
    "--name-only",
    "--format=",
    "--no-renames",
    "--no-merges",
    "--first-parent",
)
_OWN_SCOPES = ("local", "worktree")
_FILTER_KEYS = ("clean", "process", "required")
_EMPTY = "CHANGEOVER_EMPTY"
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_CHANGES = {"A": "added", "D": "deleted", "R": "renamed", "C": "copied"}
# How many fields stand before the path, by the kind of entry in `git status --porcelain=v2`.
_FIELDS_BEFORE_PATH = {"1": 8, "2": 9, "u": 10, "?": 1}


class Repository(Struct):
    """Not yet redacted."""

    branch: str = ""
    changes: dict[str, str] = {}
    """Each path, with words such as `modified, staged`."""
    commits: list[str] = []
    committed: list[str] = []
    """The paths in the commits since the task began."""
    diff: str = ""


def read_repository(
    root: str, *, with_diff: bool, edited: Iterable[str] = (), since: float | None = None
) -> Repository | None:
    """None if `root` is no repository, or git cannot say. A huge diff is narrowed to the `edited` paths."""
    if not os.path.exists(os.path.join(root, ".git")):
        return None
    unfiltered = _without_filters(root)
    status = _git(
        root, *unfiltered, "status", "--porcelain=v2", "--branch", "-z", "-uall", "--ignore-submodules=dirty"
    )
    if not status:
        return None
    repository = _parse_status(status)
    has_commits = not status.startswith("# branch.oid (initial)")
    if has_commits:
        log = _git(root, "log", "-5", "-z", "--no-color", "--format=%ct %h %s", "HEAD", "--")
        repository.commits = [entry.partition(" ")[2] for entry in log.split("\0")[:-1]]
        if since and (latest := log.partition(" ")[0]).isdecimal() and int(latest) >= since:
            names = _git(root, "log", *_COMMITTED_OPTIONS, f"--max-age={since:.0f}", "HEAD", "--")
            repository.committed = [*filter(None, dict.fromkeys(names.split("\0")[:-1]))]
    if with_diff and any(change != "untracked" for change in repository.changes.values()):
        base = "HEAD" if has_commits else _git(root, "hash-object", "-t", "tree", "--stdin").strip()
        repository.diff = _diff(root, unfiltered, base)
        paths = [path for path in edited if path in repository.changes][-_MAX_PATHS:]
        if paths and len(repository.diff) > _OUTPUT_LIMIT_BYTES // 4:
            repository.diff = _diff(root, unfiltered, base, *paths) or repository.diff
    return repository


def _without_filters(root: str) -> list[str]:
    """Options that turn off the filters in the repository's own config. The user's, such as LFS, stay."""
    listing = _git(root, "config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^filter\.")
    fields = listing.split("\0")
    names = [name for scope, name in zip(fields[::2], fields[1::2], strict=False) if scope in _OWN_SCOPES]
    drivers = dict.fromkeys(name.rpartition(".")[0] for name in names)
    # Unlike -c, this takes a name that holds an equals sign.
    return [f"--config-env={driver}.{key}={_EMPTY}" for driver in drivers for key in _FILTER_KEYS]


def _diff(root: str, options: list[str], base: str, *paths: str) -> str:
    """Whole lines only. `git diff` would rewrite the index, whatever GIT_OPTIONAL_LOCKS says."""
    return _git(root, *options, "diff-index", *_DIFF_OPTIONS, base, "--", *paths).rpartition("\n")[0]


def _parse_status(status: str) -> Repository:
    repository = Repository()
    entries = iter(status.split("\0")[:-1])
    for entry in entries:
        kind = entry[:1]
        if entry.startswith("# branch.head "):
            repository.branch = entry.removeprefix("# branch.head ")
        elif kind in _FIELDS_BEFORE_PATH:
            path = entry.split(" ", _FIELDS_BEFORE_PATH[kind])[-1]
            repository.changes[path] = _describe(kind, staged=entry[2:3], unstaged=entry[3:4])
            if kind == "2" and (source := next(entries, None)) and "R" in entry[2:4]:
                repository.changes[source] = "renamed away"
    return repository


def _describe(kind: str, staged: str, unstaged: str) -> str:
    if kind in "?u":
        return "untracked" if kind == "?" else "in conflict"
    change = _CHANGES.get(unstaged) or _CHANGES.get(staged, "modified")
    return f"{change}, {'unstaged' if staged == '.' else 'staged' if unstaged == '.' else 'partly staged'}"


def _git(root: str, *arguments: str) -> str:
    """The start of git's output, or nothing if git is missing or fails."""
    if not (git := trusted_program("git")):
        return ""
    env = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", _EMPTY: ""}
    settings = (word for setting in _SETTINGS for word in ("-c", setting))
    command = [git, "--literal-pathspecs", "-C", root, *settings, *arguments]
    try:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env
        )
    except OSError:
        return ""
    with process:
        watchdog = threading.Timer(_PATIENCE_SECONDS, process.kill)
        watchdog.start()
        try:
            output = process.stdout.read(_OUTPUT_LIMIT_BYTES) if process.stdout else b""
        finally:
            watchdog.cancel()
            process.kill()
    return output.decode("utf-8", "replace")
