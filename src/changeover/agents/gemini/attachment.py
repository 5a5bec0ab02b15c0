"""The handoff as a file attached to the launch line: the one way in which it arrives whole and unchanged.

In 0.72.0 a hook does not run in an untrusted folder and has its text HTML-escaped, a prompt has its `@`
words expanded, and a file raises a dialog unless it is in the project or in Gemini CLI's own folder for it.
"""

import os
import re
import sys

from changeover.agents.gemini import AGENT
from changeover.agents.gemini.transcript import project_folders
from changeover.agents.launching import Launch
from changeover.errors import UserError
from changeover.storage.files import write_atomically
from changeover.storage.layout import comparable, unique_name

# A text file is cut at this many lines, and each line at this many UTF-16 units. Only an SVG is read whole.
_TEXT_LIMIT = 2000
_SVG_LIMIT_BYTES = 1 << 20


def attach(launch: Launch, text: str) -> str:
    """Write `text` to a private file, and return its path."""
    data = text.encode("utf-8", "replace")
    if len(data) > _SVG_LIMIT_BYTES:
        raise UserError("Gemini CLI takes no handoff and prompt of over 1 MB. Put long text in a file.")
    lines = data.split(b"\n")
    is_cut = max(len(lines), *map(len, lines)) > _TEXT_LIMIT or b"\r" in data
    name = f"{unique_name(launch.files.folder, 'handoff')}.{'svg' if is_cut else 'md'}"
    path = os.path.join(_own_folder(launch), name)
    # It outlasts the first reply: once the user trusts the folder, the CLI restarts and reads it again.
    launch.note_outside_file(path)
    write_atomically(path, data)
    return path


def mention(path: str) -> str:
    return f'@"{path}"' if sys.platform == "win32" else "@" + re.sub(r"[^\w/.-]", r"\\\g<0>", path)


def _own_folder(launch: Launch) -> str:
    """For a project that it has not seen, the CLI adopts any folder that is marked as that project's."""
    home, project = AGENT.home(launch.env), comparable(os.path.realpath(launch.folder))
    for folder, owner in project_folders(home).items():
        if comparable(owner) == project:
            return folder
    folder = os.path.join(home, "tmp", unique_name(project).lower().lstrip("-"))
    write_atomically(os.path.join(folder, ".project_root"), project)
    return folder
