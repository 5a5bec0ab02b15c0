"""The files that an `apply_patch` changed."""

import re
from collections.abc import Iterator

from changeover.agents.codex.records import Change
from changeover.agents.shared.transcribing import resolve
from changeover.events import Edit

BEGIN = "*** Begin Patch"
_HEADER = r"\n\*\*\* (Add|Update|Delete) File: ([^\r\n]+)(?:\r?\n\*\*\* Move to: ([^\r\n]+))?"
_INVOCATION = r"""\s*(?:cd\s+["']?([^\n&"']+)["']?\s*&&\s*)?apply_?patch\b"""


def changes_in(patch: str) -> dict[str, Change]:
    headers = re.findall(_HEADER, patch)
    return {path.strip(): Change(action.lower(), moved.strip()) for action, path, moved in headers}


def applied_in(command: str, folder: str | None) -> str | None:
    """The folder that a shell command applies its patch in, or None if that is not its first step."""
    if invocation := re.match(_INVOCATION, command):
        return resolve((invocation[1] or ".").strip(), folder) if folder or invocation[1] else ""
    return None


def edits(changes: dict[str, Change], folder: str | None) -> Iterator[Edit]:
    for name, change in changes.items():
        path = resolve(name, folder)
        if change.move_path:
            yield Edit(path, "deleted")
            yield Edit(resolve(change.move_path, folder), "created")
        elif change.type == "delete":
            yield Edit(path, "deleted")
        else:
            yield Edit(path, "created" if change.type == "add" else "edited")
