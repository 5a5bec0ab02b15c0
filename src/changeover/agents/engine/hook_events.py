"""What an agent's hooks and status line tell us, and what we answer, in terms that no vendor owns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import asdict

if TYPE_CHECKING:
    from changeover.agents.engine.observations import Observation
    from changeover.core.limits import Refusal
    from changeover.core.tasks import Session


HookKind = Literal[
    "session_start",
    "compacted",
    "prompt",
    "before_tool",
    "after_tool",
    "turn_end",
    "subagent_start",
    "subagent_end",
]

# Opens every text that we put before a model, so that it is never taken for the user's words.
OUR_MARK = "[Changeover]"
# Opens what a hook of ours says to the user. It also tells our block of a prompt from another hook's.
OUR_PREFIX = "Changeover: "
# Stands before a held prompt, which runs from the next line to the end of the text.
REQUEST_HEADING = f"{OUR_MARK} The user has just typed the request below. It is the one to work on now."
# Opens the line by which a command of ours, shut in by the agent's sandbox, asks the next hook to run it.
RELAY_MARK = f"{OUR_MARK} Passed to the hook: "
RELAYED_COMMANDS = ("answer", "handoff", "note", "summary", "switch")


class HookEvent(Struct, frozen=True, kw_only=True):
    kind: HookKind
    name: str
    """The agent's own name for the event, which its answer must repeat."""
    session: Session
    folder: str | None
    from_subagent: bool = False
    hears_context: bool = True
    """Whether `Answer.context` reaches the model from this event."""
    is_new: bool = False
    """At `session_start`: the model has seen nothing yet."""
    prompt: str | None = None
    portable: bool = False
    """Whether a person typed the prompt into an idle session, and it is whole as text."""
    acts: bool = False
    """Whether the tool edits files or runs commands."""
    command: str | None = None
    output: str | None = None
    subagent: str | None = None
    """Its id, or the path of its own transcript."""
    background: Sequence[str] | None = None
    """At `turn_end`: what is still running, if the agent says."""
    failed: bool = False
    """At `turn_end`: it ended in an error, whose record may not be in the transcript yet."""
    refusal: Refusal | None = None
    """A refusal that the event itself shows, such as that error."""
    read_only: bool | None = None
    model_id: str | None = None
    """The model that the session now uses, if the event says."""


class StatusEvent(Struct, frozen=True, kw_only=True):
    session: Session
    folder: str | None
    observation: Observation
    model_id: str | None = None


class Answer(Struct, frozen=True, kw_only=True):
    context: str | None = None
    """For the model."""
    message: str | None = None
    """For the user."""
    block: str | None = None
    """Why the prompt or the tool call may not go ahead."""

    def joined(self, other: Answer) -> Answer:
        both = {field: filter(None, (text, getattr(other, field))) for field, text in asdict(self).items()}
        return Answer(**{field: "\n\n".join(texts) or None for field, texts in both.items()})
