"""The opening prompt of a launch, in the forms that agents share.

A pipe is the most reliable carrier, so an agent that reads one gets `whole_prompt`. A hook's context or an
attachment can be dropped without any error, so `backup_prompt` goes with those.
`pointer_prompt` is for an agent that has none of these.
"""

import os
import re
from collections.abc import Callable

from msgspec.structs import replace

from changeover.agents.engine.hook_events import OUR_MARK
from changeover.agents.engine.launching import LAUNCH_LINE, Launch
from changeover.agents.registry import agent_named
from changeover.core.events import Carried, Prompt
from changeover.core.tasks import Session
from changeover.redaction.secrets import redact
from changeover.system.files import read_bytes, read_text, remove, write_atomically

Escape = Callable[[str], str]
"""Keeps an agent from acting on words, such as `@path`, in text that is only quoted to it."""

HANDOFF_FILE = "handoff.md"
PROMPT_FILE = "prompt.md"
# Windows allows 32,767 characters in a whole command line, and Linux 128 KB in one argument.
_MAX_ARGUMENT_BYTES = 24_000
# Leaves room in that argument for the path.
_RESTATED_BYTES = 16_000
_LINE_NUMBER_BYTES = 8


def whole_prompt(launch: Launch) -> str | None:
    """The handoff and the held prompt in full, for an agent that takes a prompt of any size from a pipe."""
    return f"{LAUNCH_LINE}\n\n{launch.delivery}" if launch.delivery else launch.held_prompt


def pointer_prompt(launch: Launch, escape: Escape = str) -> str | None:
    """The handoff's path, then the held prompt or else the open request, if that is short."""
    if launch.delivery is None:
        return launch.held_prompt
    request = _restated(launch.headed_prompt or escape(_open_request(launch)))
    path = escape(launch.support_file(HANDOFF_FILE, launch.delivery))
    return f"{LAUNCH_LINE} It is in {path} and names the open request. Read all of it first.{request}"


def backup_prompt(launch: Launch, mentions: str = "", escape: Escape = str, path: str | None = None) -> str:
    """A prompt that is enough to go on if the hook's context, or the files that `mentions` attach, are lost.

    It names a file with the whole delivery, which is written here unless `path` is one already. It repeats
    the open request, but never a held prompt, which is to stay out of argument lists.
    """
    path = path or launch.support_file(HANDOFF_FILE, launch.delivery or "")
    pointer = f"If it did not come with this message, read all of {escape(path)} first."
    request = "" if launch.held_prompt or launch.is_batch_file else escape(_open_request(launch))
    return " ".join(filter(None, (LAUNCH_LINE, mentions, pointer))) + _restated(request)


def with_images_named(launch: Launch) -> Launch:
    """For a model that cannot be sent images: their files, which last until the agent ends, are named."""
    if not (launch.images and launch.handoff):
        return launch
    note = images_note(launch, launch.files.images_folder)
    return replace(launch, images=(), handoff=f"{launch.handoff}\n{note}\n")


def images_note(launch: Launch, folder: str) -> str:
    """Put the images in `folder`, and return a sentence that names them. Empty if there are none."""
    paths = ", ".join(f"`{path}`" for path in launch.deliver_images(folder))
    return paths and f"Look at the images that the user attached to the open requests: {paths}."


def fits_an_argument(launch: Launch, prompt: str) -> bool:
    return not (launch.is_batch_file or "\0" in prompt or len(os.fsencode(prompt)) > _MAX_ARGUMENT_BYTES)


def as_argument(launch: Launch, prompt: str | None) -> str | None:
    """The prompt itself, or where an argument could not carry it whole, the path of a file that does."""
    if not prompt or fits_an_argument(launch, prompt):
        return prompt
    return f"{OUR_MARK} Your task is in {launch.support_file(PROMPT_FILE, prompt)}. Read all of it first."


def in_parts(text: str, part_bytes: int) -> list[str]:
    """`text` in pieces that fit an agent's cap on one attached file, with a number put on each line."""
    parts, start, size = [], 0, 0
    for piece in re.finditer(r"[^\n]{1,4000}\n?|\n", text):
        cost = len(piece[0].encode("utf-8", "replace")) + _LINE_NUMBER_BYTES
        if size + cost > part_bytes:
            parts.append(text[start : piece.start()])
            start, size = piece.start(), 0
        size += cost
    return [*parts, text[start:]]


def arrival_test(sent: str) -> Callable[[Session], bool]:
    """An `Invocation.has_arrived` for an agent whose transcript shows what hooks and attachments bring."""
    first_line = sent.partition("\n")[0]

    def has_arrived(session: Session) -> bool:
        came_with_latest_launch = False
        for event in agent_named(session.agent).transcripts.read_events(session):
            if isinstance(event, Prompt) and event.text.startswith(LAUNCH_LINE):
                came_with_latest_launch = False
            elif isinstance(event, Carried) and first_line in event.text:
                came_with_latest_launch = True
        return came_with_latest_launch

    return has_arrived


def erase_prompt(launch: Launch) -> None:
    """Take the user's prompt out of the files that a launch prompt names. The redacted handoff stays."""
    remove(os.path.join(launch.files.launch_folder, PROMPT_FILE))
    if held := launch.headed_prompt:
        _replace_ending(os.path.join(launch.files.launch_folder, HANDOFF_FILE), held, "")
        # An agent that restarts itself attaches this file again, and must still find its task there.
        if outside := read_text(launch.files.outside_note_file):
            _replace_ending(outside, held, redact(held))


def _replace_ending(path: str, old: str, new: str) -> None:
    content = read_bytes(path) if os.path.isfile(path) else None
    if content and content.endswith(ending := old.encode("utf-8", "replace")):
        write_atomically(path, content.removesuffix(ending) + new.encode("utf-8", "replace"))


def _open_request(launch: Launch) -> str:
    return f"The request is:\n{launch.open_request}" if launch.open_request else ""


def _restated(request: str) -> str:
    """The request as the last paragraph of an argument, or nothing if an argument cannot carry it."""
    if not request or "\0" in request or len(request.encode("utf-8", "replace")) > _RESTATED_BYTES:
        return ""
    return f"\n\n{request}"
