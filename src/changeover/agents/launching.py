"""What the supervisor asks of an adapter when it starts an agent, and what it gets back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

from changeover.agents.signals import OUR_MARK
from changeover.models import Model
from changeover.readings.limits import Reading
from changeover.record import Record
from changeover.storage.layout import RunLayout
from changeover.tasks import Session

Permissions = Literal["read-only", "edit", "full"]

LAUNCH_LINE = f"{OUR_MARK} Continue from the handoff."
# Stands before a held prompt, which runs from the next line to the end of the text.
REQUEST_HEADING = f"{OUR_MARK} The user has just typed the request below. It is the one to work on now."


class Launch(Record):
    model: Model
    executable: str
    folder: str
    env: Mapping[str, str]
    """The agent's whole environment, the model's own variables included."""
    files: RunLayout
    headless: bool
    permissions: Permissions | None = None
    """None leaves the user's own settings for the agent as they are."""
    args: Sequence[str] = ()
    resume: Session | None = None
    handoff: str | None = None
    """Must be in the model's first request, and not in the arguments."""
    request: str | None = None
    """The user's prompt, to arrive verbatim. With a handoff it stays out of the arguments too."""


class Invocation(Record):
    argv: Sequence[str]
    env: Mapping[str, str] = {}
    """Added to `Launch.env`."""
    stdin: str | None = None
    """Headless only."""
    hook_context: str | None = None
    """For our prompt hook to put before the model along with the launch line."""
    has_hooks: bool = True
    """Whether this launch brings our hooks. If not, those that `init` installed serve the run."""
    session_id: str | None = None
    """The session's id, where it is known beforehand."""


class Output(Record):
    """What one line of a headless agent's output says."""

    session_id: str | None = None
    reading: Reading | None = None
    answer: str | None = None
    error: str | None = None
    """Why the turn failed, for the user. Only a `reading` or the transcript makes it a refusal."""
