"""Keeps a project's settings, which name paths on this machine, out of `git add`."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from changeover.install.places import Place
from changeover.state.layout import unique_name
from changeover.system.programs import find_program


def exclude_file(root: str) -> str | None:
    if not (git := find_program("git")) or not os.path.exists(os.path.join(root, ".git")):
        return None
    command = [git, "rev-parse", "--git-path", "info/exclude"]
    result = subprocess.run(command, cwd=root, capture_output=True)
    return None if result.returncode else os.path.join(root, os.fsdecode(result.stdout.strip()))


def with_excluded(text: str | None, place: Place, paths: Sequence[str]) -> str | None:
    """`text` with the lines of `place` naming those of `paths` that are in its project."""
    root = place.project or ""
    mark = f"# Changeover: {place.agent_name} in {unique_name(root)}"  # worktrees share the file
    inside = [Path(path).relative_to(root) for path in paths if Path(path).is_relative_to(root)]
    lines = "".join(f"{mark}\n/{path.as_posix()}\n" for path in inside)
    if lines and lines in (text or ""):
        return text
    # At the top, the lines need nothing of the file's last line, and any `!` rule of the user's wins.
    changed = lines + re.sub(rf"{re.escape(mark)}\r?\n.*\n?", "", text or "")
    return changed if changed or text is not None else None
