"""Text for Grok Build's first request, as `@path` attachments, inside which it expands nothing."""

import os
import re
import tempfile
from contextlib import suppress

from changeover.agents.launching import Launch
from changeover.agents.shared.arguments import in_parts

# A file is left out if, with a number on each line, it passes 20,000 bytes (1.0.41).
_PART_BYTES = 18_000
# The interface cuts the middle from a message of about 100,000 bytes.
_MOST_PARTS = 5
_MENTIONABLE = re.compile(r"[^\s:@]+")


def mentions(launch: Launch, text: str) -> str | None:
    """The words that attach `text`, or None if it is too long or its path cannot be written as one."""
    parts = in_parts(text, _PART_BYTES)
    if len(parts) > _MOST_PARTS and not launch.headless:
        return None
    folder = _spelling(launch.files.delivery_folder, launch.folder) or _link_to_delivery(launch)
    if folder is None:
        return None
    paths = (launch.deliver_file(part, f"handoff-{number}.md") for number, part in enumerate(parts, 1))
    return " ".join(f"@{os.path.join(folder, os.path.basename(path))}" for path in paths)


def without_mentions(text: str) -> str:
    """For text that cannot be attached. An invisible word joiner keeps each `@path` from naming a file."""
    return re.sub(r"(?<!\w)@(?=\S)", "@\N{WORD JOINER}", text)


def _spelling(folder: str, start: str) -> str | None:
    """A mention ends at a space and cannot be quoted. A relative path skips one in the home folder's name."""
    if _MENTIONABLE.fullmatch(folder):
        return folder
    try:
        relative = os.path.relpath(os.path.realpath(folder), os.path.realpath(start))
    except ValueError:  # on another drive
        return None
    return relative if _MENTIONABLE.fullmatch(relative) else None


def _link_to_delivery(launch: Launch) -> str | None:
    """Only the link is in a shared folder. What it leads to stays private."""
    for folder in filter(_MENTIONABLE.fullmatch, (tempfile.gettempdir(), "/tmp")):
        link = os.path.join(folder, f"changeover-{os.urandom(8).hex()}")
        launch.note_outside_file(link)
        with suppress(OSError):  # on Windows it takes a privilege
            os.symlink(launch.files.delivery_folder, link, target_is_directory=True)
            return link
    return None
