"""What the supervisor asks of an adapter when it starts an agent, and what it gets back."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from changeover.agents.engine.hook_events import OUR_MARK, REQUEST_HEADING
from changeover.core.events import Picture
from changeover.core.limits import Reading
from changeover.core.models import Model
from changeover.core.tasks import Session
from changeover.guardrails.rules import Guardrails
from changeover.state.layout import RunLayout
from changeover.system.files import read_text, remove, write_atomically

Permissions = Literal["read-only", "edit", "full"]
ResumeKind = Literal["own", "borrowed", "written"]
"""Whose session a launch resumes.

`borrowed`: another model's. The permissions that it remembers must give way to this model's own.
`written`: one that we have just written, to which the launch may add.
"""

LAUNCH_LINE = f"{OUR_MARK} Continue from the handoff."
# Added to the path of a file outside the run, it names a folder that is deleted along with that file.
BESIDE_SUFFIX = ".files"
_IMAGE_KINDS = ("jpeg", "gif", "webp")


class LocalModel(Struct, frozen=True, kw_only=True):
    """A model on an Ollama server, checked just before the launch."""

    endpoint: str
    """Without a path."""
    name: str
    """In full, with its tag."""
    context_tokens: int


class Launch(Struct, frozen=True, kw_only=True):
    model: Model
    executable: str
    folder: str
    env: Mapping[str, str]
    """The agent's whole environment, the model's own variables included."""
    files: RunLayout
    headless: bool
    output_format: str | None = None
    """One of the agent's `CommandLine.formats`, if the user asked for its print mode."""
    permissions: Permissions | None = None
    """None leaves the user's own settings for the agent as they are."""
    args: Sequence[str] = ()
    resume: Session | None = None
    resume_kind: ResumeKind = "own"
    images: Sequence[Picture] = ()
    """Those of the open requests. `Launcher.invocation` leaves them only to an agent that takes images."""
    handoff: str | None = None
    """Must be in the model's first request, and not in the arguments."""
    held_prompt: str | None = None
    """The user's prompt, to arrive verbatim. With a handoff it stays out of the arguments too."""
    memory: Callable[[], str | None] | None = None
    """Reads the shared memory, for an agent whose hooks cannot bring it into the first request."""
    open_request: str | None = None
    """The request that the handoff shows as open, as it quotes it."""
    local: LocalModel | None = None
    """What to point the agent at, in place of its vendor."""
    guardrails: Guardrails = Guardrails()
    """The rules of the task's earlier agents, for this one to enforce during this launch."""
    has_stand_in: bool = False
    """Whether another model would take over in an outage, so that the agent should not retry without end."""
    instructions_file: str | None = None
    """Set by the agent's own `Carrier.take`, if its launcher has to deliver the standing instructions."""

    @property
    def headed_prompt(self) -> str | None:
        """The held prompt under a line that tells the model what it is."""
        return self.held_prompt and f"{REQUEST_HEADING}\n{self.held_prompt}"

    @property
    def delivery(self) -> str | None:
        """The handoff followed by the held prompt: all that the first request must hold."""
        return self.handoff and "\n\n".join(filter(None, (self.handoff, self.headed_prompt)))

    @property
    def is_batch_file(self) -> bool:
        """Windows runs one through cmd.exe, which would act on `&`, `%` and line breaks in an argument."""
        return self.executable.lower().endswith((".bat", ".cmd"))

    def deliver_images(self, folder: str | None = None) -> list[str]:
        """Put the images in private files, by default ones that last until the agent has replied."""
        paths = []
        for number, picture in enumerate(self.images, 1):
            ending = next((kind for kind in _IMAGE_KINDS if picture.media_type.endswith(kind)), "png")
            paths.append(os.path.join(folder or self.files.delivery_folder, f"image-{number}.{ending}"))
            write_atomically(paths[-1], picture.data)
        return paths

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

    def setup_file(self, name: str, text: str) -> str:
        """Put `text` in a private file that is deleted when the agent ends, and return its path."""
        path = os.path.join(self.files.setup_folder, *name.split("/"))
        write_atomically(path, text)
        return path

    def note_outside_file(self, path: str) -> None:
        """Call before putting a file outside the run's folder. It is then deleted however the agent ends."""
        _remove_outside_file(self.files)
        write_atomically(self.files.outside_note_file, path)


def remove_launch_files(files: RunLayout) -> None:
    """Delete what must not outlast the agent: the set-up's keys, images, and any file outside the run."""
    _remove_folder(files.setup_folder)
    _remove_folder(files.images_folder)
    _remove_outside_file(files)


def _remove_folder(path: str) -> None:
    import shutil  # It loads three compressors, which no other user of this module should wait for.

    shutil.rmtree(path, ignore_errors=True)


def _remove_outside_file(files: RunLayout) -> None:
    if path := read_text(files.outside_note_file):
        remove(path)
        _remove_folder(f"{path}{BESIDE_SUFFIX}")
        remove(files.outside_note_file)


class Invocation(Struct, frozen=True, kw_only=True):
    """How to start the agent, and how to follow it."""

    argv: Sequence[str]
    env: Mapping[str, str] = {}
    """Added to `Launch.env`."""
    folder: str | None = None
    """In place of `Launch.folder`, for a session that resumes only where it began."""
    stdin: str | None = None
    """Text to pipe in. In a terminal, this suits only an agent that then opens the keyboard by itself."""
    advice: str | None = None
    """A line that is shown to the user just before the launch."""

    hooks: Literal["launched", "installed"] | None = None
    """Where our hooks come from: this launch, or `init`. Installed ones count once one of them has called."""
    hook_context: str | None = None
    """For our prompt hook to put before the model along with the launch line."""
    has_arrived: Callable[[Session], bool] | None = None
    """Tells from the session whether the model got what a hook or an attachment was to bring."""

    session_id: str | None = None
    """The session's id, where it is known beforehand."""
    kept: Session | None = None
    """Our own transcript, for a CLI that leaves none. All that such a CLI prints is its answer."""
    stays_read_only: bool = False
    """Whether the arguments make it read-only for as long as it runs, which its session does not show."""
    poll: Callable[[float, bool], Iterable[Output]] | None = None
    """Reads other sources than its session and hooks. It takes the time, and whether the agent has ended."""


class Delivery(Struct, frozen=True, kw_only=True):
    """How the handoff and the prompt reach an agent in one launch."""

    prompt: str | None = None
    """The last argument. A headless agent that reads its prompt from stdin has none."""
    stdin: str | None = None
    args: Sequence[str] = ()
    """Options that the launch must pass for this delivery to work."""
    env: Mapping[str, str] = {}
    hook_context: str | None = None
    has_arrived: Callable[[Session], bool] | None = None


class Output(Struct, frozen=True, kw_only=True):
    """What one line of a headless agent's output says, or `Invocation.poll`."""

    session_id: str | None = None
    reading: Reading | None = None
    answer: str | None = None
    answer_part: str | None = None
    """A piece of a streamed answer. Pieces on consecutive lines are joined into one answer."""
    step: str | None = None
    """The tool call that has just begun, for showing progress."""
    read_only: bool | None = None
    """From `Invocation.poll`: the user has changed the mode."""
    error: str | None = None
    """Why the turn failed, for the user. Only a `reading` or the transcript makes it a refusal."""
