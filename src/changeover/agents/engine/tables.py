"""Where an agent's payloads and transcript keep what a gauge needs, as data that the fast path can follow.

A path is a string, which `fastpath.values.pick` describes. A condition maps each of some paths to the values
that it may have, or to True for any value that is not empty.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct, field

from changeover.agents.engine.hook_events import HookKind
from changeover.agents.engine.hook_protocol import KINDS
from changeover.fastpath.transcripts import SEARCH_LIMIT_BYTES

Condition = Mapping[str, Sequence[str | None] | Literal[True]]
Finding = Literal[
    "fill",  # The tokens in the context.
    "floor",  # The fill of the first reply.
    "continues",  # Names an earlier file of the session, which may hold its first reply.
    "size",  # The size of the context.
    "model_id",
    "replied_at",
    "idle",  # Whether the last turn has ended.
    "error",  # An error that no reply has followed.
    "error_at",
    "limits",  # The object that `WindowFields` describes. It counts only together with `limits_at`.
    "limits_at",
    "hidden_at",  # See `Reading.hidden_at`.
]


class Rule(Struct, frozen=True, kw_only=True):
    """What to take from a record that meets a condition. With nothing to take, the record is passed over."""

    when: Condition = {}
    take: Mapping[Finding, str | bool] = {}
    """For each finding its path, or a truth value. A finding keeps the first value that it is given."""
    is_last: bool = False
    """Whether the search ends at this record."""


class Search(Struct, frozen=True, kw_only=True):
    """One pass from an end of the transcript. The first rule that a record meets is applied to it."""

    markers: Sequence[str]
    """Only lines that hold one of these are parsed."""
    rules: Sequence[Rule]
    limit_bytes: int = SEARCH_LIMIT_BYTES
    limit_records: int | None = None


class WindowFields(Struct, frozen=True, kw_only=True):
    """Describes an object of usage limits, which has an object for each window."""

    lengths: Mapping[str, int] = {}
    """Each key with its window's usual length in seconds. `KEY_family` limits one family of models."""
    used: str = "used_percent"
    scale: int = 1
    """What `used` is multiplied by to give a percentage."""
    minutes: str | None = None
    resets_at: str = "resets_at"
    resets_in: str | None = None


class Ends(Struct, frozen=True, kw_only=True):
    """How to read the two ends of a transcript."""

    first: Sequence[Search] = ()
    last: Sequence[Search] = ()
    windows: WindowFields = WindowFields()


class HookFields(Struct, frozen=True, kw_only=True):
    """Describes a hook's payload. The defaults are those of the shared protocol."""

    event: str = "hook_event_name"
    events: Mapping[str, HookKind] = field(default_factory=KINDS.copy)
    """The events that the fast path may answer. All others go to `Live.parse_hook`."""
    session_id: str = "session_id"
    transcript: str = "transcript_path"
    folder: str = "cwd"
    subagent: str = "agent_id"
    mode: str | None = None
    read_only_modes: Sequence[str] = ()
    rare: Sequence[Condition] = ()
    """A payload that meets one of these is never left to the fast path."""


class StatusFields(Struct, frozen=True, kw_only=True):
    """Describes a status line's payload. Its session and folder are where a hook's are."""

    fill: str
    size: str
    percent: str
    model_id: str
    limits: str
    windows: WindowFields


class Compaction(Struct, frozen=True, kw_only=True):
    """Where an agent compacts: at a share of its window, less a buffer."""

    windows: Sequence[int] = ()
    """The sizes that the window may have, the likeliest first."""
    largest: int | None = None
    """The size to assume if the fill is too large for the likeliest."""
    override: int | None = None
    """The size that the user has set. The engine fills it in."""
    share: float = 1
    buffer: int = 0
    reply_tokens: int = 0
    """The part of the window that a share chosen by the user leaves out."""


class Table(Struct, frozen=True, kw_only=True):
    """All that the fast path knows of an agent."""

    hooks: HookFields = HookFields()
    ends: Ends | None = None
    """Without this, the fast path answers only tool events, and takes no reading at them."""
    status: StatusFields | None = None
    variables: Sequence[str] = ()
    """Those that change how the agent's payloads are read."""
