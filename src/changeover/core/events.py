"""A transcript in terms that no vendor owns. Adapters yield these; handoffs and recall read them.

A turn begins at each `Prompt` of kind `typed`. Text is whole and not yet redacted.
"""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from changeover.fastpath.values import epoch_seconds

CallKind = Literal["command", "read", "search", "edit", "web", "subagent", "plan", "question", "other"]
Outcome = Literal["ok", "failed", "cut_off", "declined", "running", "unknown"]
"""How a call ended.

`cut_off`: it was interrupted, or the transcript has no result for it. `declined`: it was not allowed to run.
`running`: it went on in the background. `unknown`: the agent records no results.
"""
EditAction = Literal["created", "edited", "deleted"]


class Deferred(Struct, frozen=True, gc=False):
    """Bulky text that is decoded only if somebody asks for it.

    `source` may point into the block of the file that it was read from, and so keep 64 KB or more alive.
    Hold a bounded number of events that have one. To keep more, take the text and let the event go.
    """

    source: Any
    decode: Callable[[Any], str]


def _resolved(text: str | Deferred) -> str:
    return text if isinstance(text, str) else text.decode(text.source)


class Prompt(Struct, frozen=True, gc=False):
    """The user's words, typed here or on another device. Never what the CLI or a hook wrote in their role."""

    text: str
    at: float | None = None
    kind: Literal["typed", "queued", "answer"] = "typed"
    """`queued` was typed mid-turn. `answer` replies to a question or a permission dialog."""
    question: str | None = None


class Image(Struct, frozen=True, gc=False):
    """A picture that came with the last prompt."""

    stored_url: str | Deferred

    @property
    def url(self) -> str:
        """The picture itself, as a `data:` URL."""
        return _resolved(self.stored_url)


class Picture(Struct, frozen=True):
    """An `Image`, decoded."""

    media_type: str
    data: bytes


class Mention(Struct, frozen=True, gc=False):
    """A file or folder that the user attached to the last prompt, usually with `@`."""

    path: str


class Procedure(Struct, frozen=True, gc=False):
    """The text of a skill or slash command, which the agent was given to follow."""

    name: str
    text: str


class Goal(Struct, frozen=True, gc=False):
    """What the user told the agent to keep working towards. It stands until the next `Goal`."""

    text: str | None
    """None once it is met or cleared."""


class Folder(Struct, frozen=True, gc=False):
    """The folder in which the session works from here on."""

    path: str


class Carried(Struct, frozen=True, gc=False):
    """Text of ours that came as hook context or an attached file: a handoff, or a held prompt."""

    text: str


class Reply(Struct, frozen=True, gc=False):
    """What the agent said to the user. Never its private reasoning, nor an error notice."""

    text: str
    stored_at: float | str | None = None
    """Its time, perhaps still as the transcript writes it. Most replies' times are never needed."""

    @property
    def at(self) -> float | None:
        return epoch_seconds(self.stored_at) if isinstance(self.stored_at, str) else self.stored_at


class Call(Struct, frozen=True, gc=False):
    """One use of a tool, told when it ends.

    A call that goes on in the background is told twice: first as `running`, and again if its end is known.
    """

    tool: str
    """The agent's own name for it."""
    kind: CallKind
    subject: str
    """Its command, path, pattern, address or description."""
    outcome: Outcome = "ok"
    exit_code: int | None = None
    stored_output: str | Deferred = ""
    is_background: bool = False
    job: str = ""
    """All that a subagent was asked to do."""

    @property
    def output(self) -> str:
        """What the model got back. For a subagent, that is its report."""
        return _resolved(self.stored_output)


class UserCommand(Struct, frozen=True, gc=False):
    """A shell command that the user ran inside the agent, usually with `!`. The model is shown its output."""

    call: Call

    @classmethod
    def of(cls, command: str, output: str, exit_code: int | None = None) -> "UserCommand":
        """`exit_code` is None if the agent does not record it."""
        return cls(Call("shell", "command", command, "failed" if exit_code else "ok", exit_code, output))


class Edit(Struct, frozen=True, gc=False):
    """A file that a call or a subagent changed. The path is absolute where the transcript allows."""

    path: str
    action: EditAction = "edited"


class Todo(Struct, frozen=True, gc=False):
    text: str
    status: Literal["pending", "in_progress", "completed"]


class Todos(Struct, frozen=True, gc=False):
    """The whole list as it now stands."""

    items: tuple[Todo, ...]
    explanation: str = ""
    """Why the agent changed it."""


class Plan(Struct, frozen=True, gc=False):
    text: str
    approved: bool = True


class Summary(Struct, frozen=True, gc=False):
    """What the agent wrote when it compacted its context."""

    text: str


class TurnEnd(Struct, frozen=True, gc=False):
    """A turn with no `TurnEnd` was still under way. More work may follow one, and then the last counts."""

    outcome: Literal["answered", "interrupted", "failed"]
    error: str | None = None


class Rewind(Struct, frozen=True, gc=False):
    """The user took back the last `turns` turns."""

    turns: int


class Skipped(Struct, frozen=True, gc=False):
    """Records that could not be read. A last line that is still being written is not one."""

    count: int


_Asked = Prompt | Image | Mention | Procedure | Goal | Carried | UserCommand
_Done = Reply | Call | Edit | Todos | Plan | Summary
Event = _Asked | _Done | Folder | TurnEnd | Rewind | Skipped
