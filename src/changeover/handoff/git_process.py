"""Runs git in one worktree, without writing the index or starting a program that the repository names."""

import os
import subprocess
import threading
from collections.abc import Sequence
from contextlib import ExitStack

from msgspec import Struct

from changeover.system.programs import trusted_program

OUTPUT_LIMIT_BYTES = 2 << 20
_PATIENCE_SECONDS = 5
_SETTINGS = (
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.bigFileThreshold=1m",
    "log.showSignature=false",
)
_EMPTY = "CHANGEOVER_EMPTY"
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone fetches what it lacks through its own transport command. Older releases of git do not
    # know the first of these variables, and the second then allows them no transport.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    _EMPTY: "",
}
# These say where git and the user's settings are. Most other GIT_ variables can point it at another
# repository, as they do when an agent is started from a git hook or by a dotfiles tool.
_KEPT_VARIABLES = ("GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_ATTR_NOSYSTEM")
_REPOSITORY_SCOPES = ("local", "worktree")


class Git(Struct):
    """Git in the worktree `root`. Get one from `open_worktree`."""

    program: str
    root: str
    config: dict[str, str] = {}
    """Each key as git prints it, with its last value."""
    filters_off: frozenset[str] = frozenset()
    """The filters that the repository's own config defines. The user's own, such as LFS, still run."""

    @property
    def ceiling(self) -> str:
        """Where git's search for a repository ends. It would pass over a broken `.git` to one further up."""
        return os.path.dirname(os.path.realpath(self.root))

    def run(self, *arguments: str, stdin: Sequence[str] = ()) -> str:
        """The start of git's output, or nothing if it fails. The entries of `stdin` each end with a NUL."""
        command = [self.program, "--literal-pathspecs", "-C", self.root, *self._options(), *arguments]
        try:
            output = _start_of_output(command, "".join(f"{entry}\0" for entry in stdin), self.ceiling)
        except OSError:
            return ""
        return output.decode("utf-8", "surrogateescape")

    def entries(self, *arguments: str, stdin: Sequence[str] = ()) -> list[str]:
        """The whole entries in the output of a command that was given `-z`."""
        return self.run(*arguments, stdin=stdin).split("\0")[:-1]

    def _options(self) -> list[str]:
        options = [word for setting in _SETTINGS for word in ("-c", setting)]
        for name in self.filters_off:
            # Unlike -c, this option takes a name that holds an equals sign.
            options += [
                f"--config-env=filter.{name}.{key}={_EMPTY}" for key in ("clean", "process", "required")
            ]
        return options


def open_worktree(root: str) -> Git | None:
    """Prepare to run git in `root`. Return None if git is missing, or `root` is not a worktree's top."""
    if not os.path.exists(os.path.join(root, ".git")) or not (program := trusted_program("git")):
        return None
    git = Git(program, root)
    listing = git.run("config", "--list", "-z", "--show-scope")
    if not listing or len(os.fsencode(listing)) >= OUTPUT_LIMIT_BYTES:
        return None  # With part of the config unread, we could not turn off every filter.
    fields = listing.split("\0")
    for scope, setting in zip(fields[::2], fields[1::2], strict=False):
        key, _, value = setting.partition("\n")
        git.config[key] = value
        if scope in _REPOSITORY_SCOPES and (name := _filter_with_program_in(key)) is not None:
            git.filters_off |= {name}
    # Asking git for the worktree's top costs a process, so ask only where it may not be `root`: the
    # repository is bare or broken, `core.worktree` is set, or a list separator in the path voids the ceiling.
    if git.config.get("core.bare") != "false" or "core.worktree" in git.config or os.pathsep in git.ceiling:
        top = git.run("rev-parse", "--show-toplevel").removesuffix("\n")
        if not os.path.isdir(top) or not os.path.samefile(top, root):
            return None
    return git


def _filter_with_program_in(key: str) -> str | None:
    """The name of the filter that would run the value of this config key, if any."""
    if key.startswith("lfs.extension."):
        return "lfs"
    if key.startswith("filter.") and key.endswith((".clean", ".process")):
        return key.removeprefix("filter.").rpartition(".")[0]
    return None


def _start_of_output(command: list[str], stdin: str, ceiling: str) -> bytes:
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
    }
    with ExitStack() as stack:
        source = None
        if stdin:  # With a pipe, git and we could each be waiting for the other to read.
            import tempfile  # Few calls have input, and this import is a twentieth of a small handoff.

            source = stack.enter_context(tempfile.TemporaryFile())
            source.write(stdin.encode("utf-8", "surrogateescape"))
            source.seek(0)
        process = subprocess.Popen(
            command,
            stdin=source or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=env | _VARIABLES | {"GIT_CEILING_DIRECTORIES": ceiling},
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        watchdog = threading.Timer(_PATIENCE_SECONDS, process.kill)
        watchdog.start()
        stack.callback(watchdog.cancel)
        return process.stdout.read(OUTPUT_LIMIT_BYTES) if process.stdout else b""
