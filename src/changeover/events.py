"""A transcript in terms that no vendor owns. Adapters yield these; handoffs and recall read them.

A turn begins at each `Prompt` of kind `typed`. Text is whole and not yet redacted.
"""

from typing import Literal

from msgspec import Struct


class Prompt(Struct, frozen=True, gc=False):
    """Words that the user typed. Never text that the CLI or a hook put in the user's role."""

    text: str
    at: float | None = None
    kind: Literal["typed", "queued", "answer"] = "typed"
    """`queued` was typed mid-turn. `answer` replies to a question or a permission dialog."""
    question: str | None = None


class Carried(Struct, frozen=True, gc=False):
    """Text of ours that came as hook context or an attached file: a handoff, or a held prompt."""

    text: str


class Reply(Struct, frozen=True, gc=False):
    """What the agent said to the user. Never its private reasoning, nor an error notice."""

    text: str
    at: float | None = None


class Command(Struct, frozen=True, gc=False):
    """A shell command that has finished."""

    command: str
    failed: bool = False
    exit_code: int | None = None
    output: str = ""
    """Kept only if it failed."""


class Edit(Struct, frozen=True, gc=False):
    """A change to a file that succeeded. The path is absolute where the transcript allows."""

    path: str
    action: Literal["created", "edited", "deleted"] = "edited"


class CutOff(Struct, frozen=True, gc=False):
    """A tool call that was interrupted, or that the transcript ends without an answer to."""

    tool: str
    subject: str
    """Its command, path or description."""


class Todo(Struct, frozen=True, gc=False):
    text: str
    status: Literal["pending", "in_progress", "completed"]


class Todos(Struct, frozen=True, gc=False):
    """The whole list as it now stands."""

    items: tuple[Todo, ...]


class Plan(Struct, frozen=True, gc=False):
    text: str
    approved: bool = True


class Summary(Struct, frozen=True, gc=False):
    """What the agent wrote when it compacted its context."""

    text: str


class Disclosure(Struct, frozen=True, gc=False):
    """What the agent read of a `.env` file or the environment. Never shown: it teaches the redactor."""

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


_Content = Prompt | Carried | Reply | Command | Edit | CutOff | Todos | Plan | Summary | Disclosure
Event = _Content | TurnEnd | Rewind | Skipped
