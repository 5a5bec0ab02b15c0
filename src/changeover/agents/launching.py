"""What the supervisor asks of an adapter when it starts an agent, and what it gets back."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

from changeover.agents.signals import OUR_MARK
from changeover.models import Model
from changeover.readings.limits import Reading
from changeover.record import Record
from changeover.storage.files import write_atomically
from changeover.storage.layout import RunLayout
from changeover.tasks import Session

Permissions = Literal["read-only", "edit", "full"]

LAUNCH_LINE = f"{OUR_MARK} Continue from the handoff."
# Stands before a held prompt, which runs from the next line to the end of the text.
REQUEST_HEADING = f"{OUR_MARK} The user has just typed the request below. It is the one to work on now."
# Windows allows 32,767 characters in a whole command line, and Linux 128 KB in one argument.
_MAX_ARGUMENT_BYTES = 24_000
# Well within what one argument may hold on any system.
_RESTATED_BYTES = 16_000


class LocalModel(Record):
    """A model on an Ollama server, checked just before the launch."""

    endpoint: str
    """Without a path."""
    name: str
    """In full, with its tag."""
    context_tokens: int


_LINE_NUMBER_BYTES = 8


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
    memory: Callable[[], str | None] | None = None
    """Reads the shared memory, for an agent whose hooks cannot bring it into the first request."""
    open_request: str | None = None
    """The request that the handoff shows as open, as it quotes it."""
    local: LocalModel | None = None
    """What to point the agent at, in place of its vendor."""

    @property
    def headed_request(self) -> str | None:
        return self.request and f"{REQUEST_HEADING}\n{self.request}"

    @property
    def delivery(self) -> str | None:
        """The handoff followed by the held prompt: all that the first request must hold."""
        return self.handoff and "\n\n".join(filter(None, (self.handoff, self.headed_request)))

    @property
    def whole_prompt(self) -> str | None:
        """For an agent that takes a prompt of any size from a pipe."""
        return f"{LAUNCH_LINE}\n\n{self.delivery}" if self.delivery else self.request

    def deliver_file(self, text: str, name: str = "handoff.md") -> str:
        """Put `text` in a private file that lasts until the agent has replied, and return its path."""
        path = os.path.join(self.files.delivery_folder, name)
        write_atomically(path, text)
        return path

    def support_file(self, name: str, text: str) -> str:
        """Put `text` in a private file that lasts as long as the run, and return its path."""
        path = os.path.join(self.files.launch_folder, name)
        write_atomically(path, text)
        return path

    def as_argument(self, prompt: str | None) -> str | None:
        """The prompt itself, or where an argument could not carry it whole, the path of a file that does."""
        # Windows runs a batch file through cmd.exe, which would act on `&`, `%` and line breaks.
        is_batch_file = self.executable.lower().endswith((".bat", ".cmd"))
        if prompt and (is_batch_file or "\0" in prompt or len(os.fsencode(prompt)) > _MAX_ARGUMENT_BYTES):
            path = self.support_file("prompt.md", prompt)
            return f"{OUR_MARK} Your task is in {path}. Read all of it first."
        return prompt

    def pointer_prompt(self) -> str | None:
        """The next best for an agent that takes no handoff: one line that names a file for it to read."""
        if self.delivery is None:
            return self.request
        path = self.support_file("handoff.md", self.delivery)
        return f"{LAUNCH_LINE} It is in {path} and names the open request. Read all of it first."

    def pointer_and_request(self) -> str | None:
        """The same, followed by the held prompt or else the open request, if that is short enough."""
        if self.handoff is None:
            return self.request
        restated = self.open_request and f"The request is:\n{self.open_request}"
        request = self.headed_request or restated or ""
        fits = 0 < len(request.encode("utf-8", "replace")) <= _RESTATED_BYTES and "\0" not in request
        return f"{self.pointer_prompt()}\n\n{request}" if fits else self.pointer_prompt()


class Invocation(Record):
    argv: Sequence[str]
    env: Mapping[str, str] = {}
    """Added to `Launch.env`."""
    stdin: str | None = None
    """In a terminal, only for an agent that goes on to read the keyboard by itself."""
    refuses_on_stderr: bool = False
    """Headless only: if it fails, the end of its stderr goes to `parse_output` as one more line."""
    hook_context: str | None = None
    """For our prompt hook to put before the model along with the launch line."""
    has_hooks: bool = True
    """Whether this launch brings our hooks. If not, those that `init` installed serve the run."""
    outside_file: str | None = None
    """One that had to be put outside the run's folder. It is deleted when the agent ends."""
    installed_hooks_suffice: bool = False
    """Whether those, once one of them has called, can be relied on to hold a prompt."""
    poll: Callable[[float, bool], Iterable[Output]] | None = None
    """Reads what the agent tells neither its session nor a hook. Takes the time, and whether it has ended."""
    session_id: str | None = None
    """The session's id, where it is known beforehand."""
    open_session: Callable[[Sequence[int]], str | None] | None = None
    """With no hooks: from the agent's process ids, the id of the session that it has open now."""
    stays_read_only: bool = False
    """Whether the arguments make it read-only for as long as it runs, which its session does not show."""
    kept: Session | None = None
    """Our own transcript, for a CLI that leaves none. All that such a CLI prints is its answer."""
    advice: str | None = None
    """For the user, just before the launch."""


class Output(Record):
    """What one line of a headless agent's output says."""

    session_id: str | None = None
    reading: Reading | None = None
    answer: str | None = None
    answer_part: str | None = None
    """Goes on with the answer if the line before was a part too, and otherwise begins a new one."""
    read_only: bool | None = None
    """From `Invocation.poll`: the user has changed the mode."""
    error: str | None = None
    """Why the turn failed, for the user. Only a `reading` or the transcript makes it a refusal."""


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


def without_options(args: Sequence[str], flags: Sequence[str] = (), valued: Sequence[str] = ()) -> list[str]:
    """Drop each of `flags`, and each of `valued` together with the value that follows it, if one does."""
    kept = []
    expects_value = False
    for word in args:
        is_value = expects_value and not word.startswith("-")
        expects_value = word in valued
        if not (is_value or word in flags or word.partition("=")[0] in valued):
            kept.append(word)
    return kept


def option_value(args: Sequence[str], option: str) -> str | None:
    """The last value given for `option`."""
    words = [part for word in args for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return next((words[at + 1] for at in reversed(range(len(words) - 1)) if words[at] == option), None)
