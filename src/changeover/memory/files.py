"""The project's memory files: finding them, reading them, and adding to MEMORY.md.

A hook loads this at the start of each session. Redaction is slow to import, so it is imported only once there
is a file to read.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from changeover.agents.registry import Agent
from changeover.core.errors import UserError, WrongCallError
from changeover.redaction.terminal_text import printable
from changeover.system.files import read_bytes
from changeover.system.links import is_below, may_follow

if TYPE_CHECKING:
    from changeover.project.workspace import Workspace

MAX_FILE_BYTES = 1 << 20
MEMORY_FILE = "MEMORY.md"


def find_files(root: str, patterns: Sequence[str]) -> dict[str, str]:
    """Map the real path of each file that matches, in any letter case, to its name in the project."""
    root = os.path.realpath(root)
    found: dict[str, str] = {}
    for pattern in patterns:
        wanted = os.path.normpath(os.path.join(root, os.path.expanduser(pattern.replace("\\", "/"))))
        if not is_below(wanted, root):
            continue
        for path in _expand(root, root, os.path.relpath(wanted, root).lower().split(os.sep)):
            if os.path.isfile(path) and may_follow(path, root):
                found.setdefault(os.path.realpath(path), os.path.relpath(path, root).replace(os.sep, "/"))
    return found


def loaded_files(root: str, agent: Agent) -> list[str]:
    """List the instruction files that `agent` loads by itself."""
    # Imported here, because a session with no memory files to send never gets this far.
    from changeover.agents.engine.enforcing import Seat
    from changeover.agents.setup.instructions import InstructionReader
    from changeover.agents.setup.values import Instruction

    folder = os.path.realpath(root)
    reader = InstructionReader(agent.carrier.places(Seat(os.environ, (), folder)), folder, lambda path: False)
    return [
        each.source for each in reader.read() if isinstance(each, Instruction) and os.path.isfile(each.source)
    ]


def _expand(root: str, path: str, parts: Sequence[str]) -> Iterator[str]:
    """Yield the paths that match a pattern's parts. Unlike `glob`, it follows no link out of the project."""
    if not parts:
        yield path
    elif path == root or may_follow(path, root):
        part, *rest = parts
        if part == "**":
            for folder, below, _ in os.walk(path):
                below[:] = sorted(name for name in below if name[0] != "." and name != "node_modules")
                yield from _expand(root, folder, rest or ["*"])
        else:
            for name in _names_in(path):
                if _matches(name.lower(), part):
                    yield from _expand(root, os.path.join(path, name), rest)


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _matches(name: str, part: str) -> bool:
    """Match a name against one part of a pattern. The usual patterns spare a hook the import of fnmatch."""
    if name.startswith(".") != part.startswith("."):
        return False
    if "?" in part or "[" in part or part.count("*") > 1:
        from fnmatch import fnmatchcase

        return fnmatchcase(name, part)
    start, star, end = part.partition("*")
    return name.startswith(start) and name[len(start) :].endswith(end) if star else name == part


def clean(text: str) -> str:
    """Remove secrets and control characters, so that the text is safe to store and to show."""
    from changeover.redaction.secrets import redact

    return printable(redact(text))


def read_memory_file(path: str) -> str | None:
    """Return the file's redacted text, or None if it is unreadable, too large, binary or UTF-16."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError:
        return None
    return None if len(data) > MAX_FILE_BYTES or b"\0" in data else clean(data.decode("utf-8-sig", "replace"))


def remember(workspace: Workspace, text: str) -> str:
    """Append `text` to the project's MEMORY.md as one list item, and return the file's path."""
    if not (lines := clean(text).strip().splitlines()):
        raise WrongCallError("There is nothing to remember. Give some text.")
    path = _writable_memory_file(workspace.root)
    before = read_bytes(path) or b""
    if b"\0" in before:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8, then try again.")
    opening = "# Memory\n\n" if not before else "" if before.endswith(b"\n") else "\n"
    with open(path, "a", encoding="utf-8", newline="\r\n" if b"\r\n" in before else "\n") as file:
        file.write(opening + "- " + "\n  ".join(lines) + "\n")
    return path


def _writable_memory_file(root: str) -> str:
    path = os.path.join(root, MEMORY_FILE)
    if not os.path.lexists(path):
        in_another_case = find_files(root, [MEMORY_FILE]).values()
        return os.path.join(root, next(iter(in_another_case), MEMORY_FILE))
    if not may_follow(path, root):
        raise UserError(f"{path} links outside the project or to a private file. Replace it with a file.")
    if not os.path.isfile(path):
        raise UserError(f"{path} is not a regular file. Replace it with one.")
    return path
