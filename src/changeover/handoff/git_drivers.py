"""Files that git shows only through a program: a filter, a text conversion or a diff command.

Such a program may encrypt, strip or summarise the file. We do not run it, so our diff would show more than
`git diff` does, and our status would take a file that was only touched for a changed one.
"""

import os
import re
from collections.abc import Sequence
from typing import Literal

from changeover.handoff.git_process import Git

_MAX_PATHS = 200
_INDEX_ENTRY = r"([^\0]+)\0  ctime: .*\n  mtime: (\d+):(\d+)\n.*\n.*\n  size: (\d+).*\n"


def with_filter_off(git: Git, paths: Sequence[str]) -> set[str]:
    """Those of `paths` whose filter we do not run."""
    return _with_attribute(git, paths, "filter", set(git.filters_off))


def with_diff_program(git: Git, paths: Sequence[str]) -> set[str]:
    """Those of `paths` that `git diff` would pass through a text conversion or a command of their own."""
    keys = (key for key in git.config if key.startswith("diff.") and key.endswith((".textconv", ".command")))
    drivers = {key.removeprefix("diff.").rpartition(".")[0] for key in keys}
    if "default" in drivers:  # Git gives this driver to every file that names none.
        drivers.add("unspecified")
    return _with_attribute(git, paths, "diff", drivers)


def compare_with_index(git: Git, paths: Sequence[str]) -> dict[str, Literal["same", "changed"]]:
    """Judge files as `git status` does before it reads them. A file that it would have to read is left out.

    Another size means a change. The same size and time mean none.
    """
    verdicts: dict[str, Literal["same", "changed"]] = {}
    listing = git.run("ls-files", "-z", "--debug", "--", *paths[:_MAX_PATHS]) if paths else ""
    for path, seconds, nanoseconds, size in re.findall(_INDEX_ENTRY, listing) if listing else ():
        try:
            now = os.lstat(os.path.join(git.root, path))
        except OSError:
            continue
        if int(size) == now.st_size and divmod(now.st_mtime_ns, 10**9) == (int(seconds), int(nanoseconds)):
            verdicts[path] = "same"
        elif int(size) not in (0, now.st_size):  # The index holds 0 for a size that it does not know.
            verdicts[path] = "changed"
    return verdicts


def _with_attribute(git: Git, paths: Sequence[str], attribute: str, values: set[str]) -> set[str]:
    """Those of `paths` whose `attribute` has one of the `values`, or for which git gives no answer."""
    if not paths or not values:
        return set()
    fields = git.entries("check-attr", "-z", "--stdin", attribute, stdin=paths)
    answers = zip(fields[::3], fields[2::3], strict=False)
    return set(paths) - {path for path, value in answers if value not in values}
