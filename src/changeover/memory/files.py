"""Reading the project's memory files, and adding to MEMORY.md."""

from __future__ import annotations

import os

from changeover.core.errors import UserError, WrongCallError
from changeover.memory.finding import MAX_FILE_BYTES, find_files, may_follow
from changeover.project.workspace import Workspace
from changeover.redaction.secrets import redact
from changeover.redaction.terminal_text import printable
from changeover.system.files import read_bytes

MEMORY_FILE = "MEMORY.md"


def clean(text: str) -> str:
    """Text that is safe to store and to show."""
    return printable(redact(text))


def read_memory_file(path: str) -> str | None:
    """The file's text, redacted. None if it cannot be read, is too large, or is not UTF-8 text."""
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
