"""How the handoff reaches Grok Build: as `@path` attachments, inside which it expands nothing."""

import json
import os
import re
import tempfile
from contextlib import suppress

from msgspec.structs import replace

from changeover.agents.engine.launching import LAUNCH_LINE, Delivery, Launch
from changeover.agents.engine.prompts import as_argument, backup_prompt, in_parts, pointer_prompt
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import last_records
from changeover.redaction.secrets import redact

# A file is left out if, with a number on each line, it passes 20,000 bytes (1.0.41).
_PART_BYTES = 18_000
# The interface cuts the middle from a message of about 100,000 bytes.
_MOST_PARTS = 5
_MESSAGE_BYTES = 80_000
# Windows allows 32,767 characters in a whole command line.
_HELD_BYTES = 24_000 if os.name == "nt" else _MESSAGE_BYTES
_MENTIONABLE = re.compile(r"[^\s:@]+")


def deliver(launch: Launch) -> Delivery:
    """Choose the carriers for one launch. Headless, the prompt is a file of any size."""
    if launch.headless:
        prompt, is_attached = _headless_prompt(launch)
        delivery = Delivery(args=["--prompt-file", launch.deliver_file(prompt, "prompt.md")])
    else:
        opening, is_attached = _interface_prompt(launch)
        delivery = Delivery(prompt=opening)
    return replace(delivery, has_arrived=_shows_attachments) if is_attached else delivery


def _headless_prompt(launch: Launch) -> tuple[str, bool]:
    """The prompt, and whether it attaches the handoff, as it must if that is long or has an `@`."""
    if launch.handoff is None:
        return launch.held_prompt or "", False
    folder = _mentionable_folder(launch)
    images, inline = _images(launch, folder), _without_mentions(launch.handoff)
    is_plain = inline == launch.handoff and _size(launch.delivery) <= _MESSAGE_BYTES
    if attached := None if is_plain else _mentions(launch, folder, launch.handoff):
        opening = backup_prompt(
            launch, f"It is attached, in this order: {attached}{images}", _without_mentions
        )
    else:
        opening = f"{LAUNCH_LINE}{images}\n\n{inline}"
    return "\n\n".join(filter(None, (opening, launch.headed_prompt))), bool(attached)


def _interface_prompt(launch: Launch) -> tuple[str | None, bool]:
    """The prompt, and whether it attaches the handoff.

    The interface reads no pipe and numbers the lines of a file, so only an argument has a prompt as typed.
    Other users of the machine can see arguments, so a prompt with a secret in it is attached all the same.
    """
    if launch.handoff is None:
        return as_argument(launch, launch.held_prompt), False
    folder = _mentionable_folder(launch)
    held, images = launch.headed_prompt or "", _images(launch, folder)
    fits = _size(held) <= _HELD_BYTES and "\0" not in held and not launch.is_batch_file
    is_argument = fits and redact(held) == held
    ending = f"\n\n{held}" if held and is_argument else ""
    text = launch.handoff if is_argument else launch.delivery or ""
    has_room = _size(text + ending) <= _MOST_PARTS * _PART_BYTES
    if has_room and (attached := _mentions(launch, folder, text)):
        opening = backup_prompt(
            launch, f"It is attached, in this order: {attached}{images}", _without_mentions
        )
        return opening + ending, True
    # The handoff is too long to attach, so the model is told to read it.
    if not held:
        return as_argument(launch, f"{pointer_prompt(launch, _without_mentions)}{images}"), False
    pointer = pointer_prompt(replace(launch, held_prompt=None, open_request=None), _without_mentions)
    if is_argument:
        return f"{pointer}{images}{ending}", False
    if attached := _mentions(launch, folder, held):
        return f"{pointer} The user's new request is attached: {attached}{images}", False
    return as_argument(launch, f"{pointer_prompt(launch, _without_mentions)}{images}"), False


def _size(text: str | None) -> int:
    return len((text or "").encode("utf-8", "replace"))


def _shows_attachments(session: Session) -> bool:
    """Only the history that is sent to the model has them, in the launch prompt's message (1.0.41)."""
    history = os.path.join(os.path.dirname(session.path), "chat_history.jsonl")
    prompts = (
        record for record in last_records(history, LAUNCH_LINE.encode()) if record.get("type") == "user"
    )
    return "<file_contents " in json.dumps(next(prompts, {}))


def _mentions(launch: Launch, folder: str | None, text: str) -> str | None:
    """The words that attach `text`, or None if it is too long or its path cannot be written as one."""
    parts = in_parts(text, _PART_BYTES)
    if len(parts) > _MOST_PARTS and not launch.headless:
        return None
    paths = [launch.deliver_file(part, f"handoff-{number}.md") for number, part in enumerate(parts, 1)]
    return _mentions_of(folder, paths)


def _images(launch: Launch, folder: str | None) -> str:
    """The words that attach the images, with a space before them."""
    mentions = _mentions_of(folder, launch.deliver_images())
    return f" {mentions}" if mentions else ""


def _mentions_of(folder: str | None, paths: list[str]) -> str | None:
    return folder and " ".join(f"@{os.path.join(folder, os.path.basename(path))}" for path in paths)


def _without_mentions(text: str) -> str:
    """For text that cannot be attached. An invisible word joiner keeps each `@path` from naming a file."""
    return re.sub(r"(?<!\w)@(?=\S)", "@\N{WORD JOINER}", text)


def _mentionable_folder(launch: Launch) -> str | None:
    """The delivery folder as a mention can name it. Call it once a launch: a new link replaces the last."""
    return _spelling(launch.files.delivery_folder, launch.folder) or _link_to_delivery(launch)


def _spelling(folder: str, start: str) -> str | None:
    """Spell `folder` with no space, which would end a mention. A relative path can leave one out."""
    if _MENTIONABLE.fullmatch(folder):
        return folder
    try:
        relative = os.path.relpath(os.path.realpath(folder), os.path.realpath(start))
    except ValueError:  # on another drive
        return None
    return relative if _MENTIONABLE.fullmatch(relative) else None


def _link_to_delivery(launch: Launch) -> str | None:
    """Link to the delivery folder from a path that can be mentioned. The files themselves stay private."""
    for folder in filter(_MENTIONABLE.fullmatch, (tempfile.gettempdir(), "/tmp")):
        link = os.path.join(folder, f"changeover-{os.urandom(8).hex()}")
        launch.note_outside_file(link)
        with suppress(OSError):  # on Windows it takes a privilege
            os.symlink(launch.files.delivery_folder, link, target_is_directory=True)
            return link
    return None
