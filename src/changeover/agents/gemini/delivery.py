"""How the handoff reaches Gemini CLI: mostly as an attached file, which alone arrives unchanged.

In 0.72.0 a hook does not run in an untrusted folder and has its text HTML-escaped, a prompt has its `@`
words expanded, and a file raises a dialog unless it is in the project or in Gemini CLI's own folder for it.
"""

import os
import re
import sys
from pathlib import Path

from msgspec.structs import replace

from changeover.agents.engine.launching import BESIDE_SUFFIX, LAUNCH_LINE, Delivery, Launch
from changeover.agents.engine.prompts import arrival_test, backup_prompt, fits_an_argument, images_note
from changeover.agents.gemini import configuration
from changeover.agents.gemini.transcript import project_folders
from changeover.core.errors import UserError
from changeover.state.layout import comparable, unique_name
from changeover.system.files import write_atomically

# A text file is cut at this many lines, and each line at this many UTF-16 units. Only an SVG is read whole.
_TEXT_LIMIT = 2000
_SVG_LIMIT_BYTES = 1 << 20


def deliver(launch: Launch, memory: str | None) -> Delivery:
    """Choose the carrier for the handoff and the prompt, with `memory` before them."""
    if launch.handoff is None and launch.headless:
        return Delivery(stdin=launch.held_prompt)
    if launch.handoff is None and fits_an_argument(launch, launch.held_prompt or ""):
        return Delivery(args=_opening(launch.held_prompt))
    text = "\n\n".join(filter(None, (memory, launch.handoff, launch.headed_prompt)))
    folder = _own_folder(launch)
    # Inside the project, as when that is the home folder, an ignore file can stop an attachment.
    may_be_ignored = Path(folder).resolve().is_relative_to(Path(launch.folder).resolve())
    if launch.headless and not launch.images and (may_be_ignored or "@" not in text):
        return Delivery(stdin=f"{LAUNCH_LINE}\n\n{_without_mentions(text)}")
    path = _attach(launch, folder, text)
    # A mention attaches no image, but the model may read one from this folder (0.72.0).
    images = _without_mentions(images_note(launch, f"{path}{BESIDE_SUFFIX}"))
    prompt = backup_prompt(launch, f"{_mention(path)} {images}".strip(), _without_mentions, path)
    attached = Delivery(has_arrived=arrival_test(text))
    return replace(attached, stdin=prompt) if launch.headless else replace(attached, args=_opening(prompt))


def _opening(prompt: str | None) -> list[str]:
    if not prompt:
        return []
    return [f"--prompt-interactive={prompt}"] if prompt.startswith("-") else ["-i", prompt]


def _without_mentions(text: str) -> str:
    return re.sub(r"(?<!\\)@", r"\\@", text)


def _attach(launch: Launch, folder: str, text: str) -> str:
    """Write `text` to a private file, and return its path."""
    data = text.encode("utf-8", "replace")
    if len(data) > _SVG_LIMIT_BYTES:
        raise UserError("Gemini CLI takes no handoff and prompt of over 1 MB. Put long text in a file.")
    lines = data.split(b"\n")
    is_cut = max(len(lines), *map(len, lines)) > _TEXT_LIMIT or b"\r" in data
    name = f"{unique_name(launch.files.folder, 'handoff')}.{'svg' if is_cut else 'md'}"
    path = os.path.join(folder, name)
    # It outlasts the first reply: once the user trusts the folder, the CLI restarts and reads it again.
    launch.note_outside_file(path)
    write_atomically(path, data)
    return path


def _mention(path: str) -> str:
    return f'@"{path}"' if sys.platform == "win32" else "@" + re.sub(r"[^\w/.-]", r"\\\g<0>", path)


def _own_folder(launch: Launch) -> str:
    """Return Gemini CLI's folder for the project. If there is none yet, it adopts the one that we mark."""
    home, project = configuration.runtime_folder(launch), comparable(os.path.realpath(launch.folder))
    for folder, owner in project_folders(home).items():
        if comparable(owner) == project:
            return folder
    folder = os.path.join(home, "tmp", unique_name(project).lower().lstrip("-"))
    write_atomically(os.path.join(folder, ".project_root"), project)
    return folder
