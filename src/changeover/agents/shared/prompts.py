"""The opening prompt of an agent that takes a handoff neither as an attachment nor through a hook."""

import os

from changeover.agents.launching import LAUNCH_LINE, Launch
from changeover.agents.signals import OUR_MARK

# Windows allows 32,767 characters in a whole command line, and Linux 128 KB in one argument.
_MAX_ARGUMENT_BYTES = 24_000
# Leaves room in that argument for the path.
_RESTATED_BYTES = 16_000


def whole_prompt(launch: Launch) -> str | None:
    """For an agent that takes a prompt of any size from a pipe."""
    return f"{LAUNCH_LINE}\n\n{launch.delivery}" if launch.delivery else launch.request


def pointer_prompt(launch: Launch) -> str | None:
    """The next best: the handoff's path, then the held prompt or the open request, if that is short."""
    if launch.delivery is None:
        return launch.request
    path = launch.support_file("handoff.md", launch.delivery)
    pointer = f"{LAUNCH_LINE} It is in {path} and names the open request. Read all of it first."
    request = launch.headed_request or (launch.open_request and f"The request is:\n{launch.open_request}")
    fits = request and len(request.encode("utf-8", "replace")) <= _RESTATED_BYTES and "\0" not in request
    return f"{pointer}\n\n{request}" if fits else pointer


def fits_an_argument(launch: Launch, prompt: str) -> bool:
    return not (launch.is_batch_file or "\0" in prompt or len(os.fsencode(prompt)) > _MAX_ARGUMENT_BYTES)


def as_argument(launch: Launch, prompt: str | None) -> str | None:
    """The prompt itself, or where an argument could not carry it whole, the path of a file that does."""
    if not prompt or fits_an_argument(launch, prompt):
        return prompt
    return f"{OUR_MARK} Your task is in {launch.support_file('prompt.md', prompt)}. Read all of it first."
