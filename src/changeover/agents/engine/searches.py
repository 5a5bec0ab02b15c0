"""The files that a search tool would look into, for an agent that cannot be told to leave one out."""

import os
import re
import subprocess
from collections.abc import Iterator
from fnmatch import fnmatchcase

from changeover.guardrails.rules import Action
from changeover.system.programs import find_program

_PLAIN_GLOB = re.compile(r"(?:\*\*/)?([\w.*?-]+)")


def actions_of_search(path: str, glob: str | None, folder: str) -> Iterator[Action]:
    """What ripgrep reads at `path`. It passes over the files that git ignores, unless `glob` names them."""
    top = os.path.join(folder, os.path.expanduser(path))
    yield Action("read", top)
    if not os.path.isdir(top):
        return
    names = _git_files(top, "--cached", "--others") or _all_files(top)
    if glob:
        names += _git_files(top, "--others", "--ignored", *([] if glob.endswith("*") else ["--directory"]))
    # A glob that is more than the pattern of a name is taken to match every file.
    plain = _PLAIN_GLOB.fullmatch(glob or "")
    for name in names:
        if plain is None or fnmatchcase(os.path.basename(name), plain[1]):
            yield Action("read", os.path.join(top, name))


def _git_files(folder: str, *options: str) -> list[str]:
    """Outside a repository, or without git, there are none."""
    if (git := find_program("git")) is None:
        return []
    # A file system monitor is a program that the repository's settings name, and we are in no sandbox.
    command = [git, "-c", "core.fsmonitor=false", "ls-files", "-z", "--exclude-standard", *options]
    listed = subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout
    return [name for name in os.fsdecode(listed).split("\0") if name not in ("", "./")]


def _all_files(folder: str) -> list[str]:
    return [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
