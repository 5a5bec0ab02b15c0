"""The opening prompt of a launch, in the forms that agents share.

A pipe cannot fail in silence, so `whole_prompt` is used wherever an agent reads one. A hook and an
attachment can, so `backup_prompt` goes with them. `pointer_prompt` is for an agent that has none of these.
"""

import os
from collections.abc import Callable

from changeover.agents.launching import LAUNCH_LINE, Launch
from changeover.agents.registry import agent_named
from changeover.agents.signals import OUR_MARK
from changeover.events import Carried, Prompt
from changeover.storage.files import read_bytes, read_text, remove, write_atomically
from changeover.tasks import Session

HANDOFF_FILE = "handoff.md"
PROMPT_FILE = "prompt.md"
# Windows allows 32,767 characters in a whole command line, and Linux 128 KB in one argument.
_MAX_ARGUMENT_BYTES = 24_000
# Leaves room in that argument for the path.
_RESTATED_BYTES = 16_000


def whole_prompt(launch: Launch) -> str | None:
    """The handoff and the held prompt in full, for an agent that takes a prompt of any size from a pipe."""
    return f"{LAUNCH_LINE}\n\n{launch.delivery}" if launch.delivery else launch.request


def pointer_prompt(launch: Launch) -> str | None:
    """The handoff's path, then the held prompt or else the open request, if that is short."""
    if launch.handoff is None or launch.delivery is None:
        return launch.request
    request = _restated(launch.headed_request or _open_request(launch))
    path = launch.support_file(HANDOFF_FILE, launch.handoff if request else launch.delivery)
    return f"{LAUNCH_LINE} It is in {path} and names the open request. Read all of it first.{request}"


def backup_prompt(launch: Launch, path: str | None = None, escape: Callable[[str], str] = str) -> str:
    """A prompt that is enough to go on if the hook or the attachment that comes with it fails.

    It names a file with the whole delivery, which is written here unless `path` is one already. It repeats
    the open request, but never a held prompt, since it is given as an argument. `escape` keeps the agent
    from acting on words in the path and the request.
    """
    path = path or launch.support_file(HANDOFF_FILE, launch.delivery or "")
    pointer = f"If it did not come with this message, read all of {escape(path)} first."
    request = None if launch.request or launch.is_batch_file else _open_request(launch)
    return f"{LAUNCH_LINE} {pointer}{_restated(request and escape(request))}"


def fits_an_argument(launch: Launch, prompt: str) -> bool:
    return not (launch.is_batch_file or "\0" in prompt or len(os.fsencode(prompt)) > _MAX_ARGUMENT_BYTES)


def as_argument(launch: Launch, prompt: str | None) -> str | None:
    """The prompt itself, or where an argument could not carry it whole, the path of a file that does."""
    if not prompt or fits_an_argument(launch, prompt):
        return prompt
    return f"{OUR_MARK} Your task is in {launch.support_file(PROMPT_FILE, prompt)}. Read all of it first."


def shows_delivery(session: Session) -> bool:
    """Whether text of ours came with the session's latest launch prompt, from a hook or a file."""
    has_come = False
    for event in agent_named(session.agent).transcripts.read_events(session):
        if isinstance(event, Prompt) and event.text.startswith(LAUNCH_LINE):
            has_come = False
        elif isinstance(event, Carried) and event.text.startswith(OUR_MARK):
            has_come = True
    return has_come


def erase_prompt(launch: Launch) -> None:
    """Take the user's prompt out of the files that a launch prompt names. The redacted handoff stays."""
    remove(os.path.join(launch.files.launch_folder, PROMPT_FILE))
    if not launch.headed_request:
        return
    held = launch.headed_request.encode("utf-8", "replace")
    handoff_file = os.path.join(launch.files.launch_folder, HANDOFF_FILE)
    for path in filter(None, (handoff_file, read_text(launch.files.outside_note_file))):
        content = read_bytes(path) if os.path.isfile(path) else None
        if content and content.endswith(held):
            write_atomically(path, content.removesuffix(held))


def _open_request(launch: Launch) -> str | None:
    return launch.open_request and f"The request is:\n{launch.open_request}"


def _restated(request: str | None) -> str:
    """The request as the last paragraph of an argument, or nothing if an argument cannot carry it."""
    if not request or "\0" in request or len(request.encode("utf-8", "replace")) > _RESTATED_BYTES:
        return ""
    return f"\n\n{request}"
