"""What an agent that runs its sessions itself tells us about them."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from changeover.core.limits import Reading


class HostedSession(Struct, frozen=True, kw_only=True):
    key: str
    """Names the session for good, whereas `id` changes whenever the user starts afresh."""
    id: str
    folder: str
    models: Sequence[str]
    """The host's own primary model for it, then the fallbacks. Each is `provider/model`."""
    pinned: str | None
    """The model chosen for this session alone, by the user or by us."""
    active_at: float
    is_busy: bool
    has_subagents: bool


class Survey(Struct, frozen=True, kw_only=True):
    sessions: Sequence[HostedSession]
    """The sessions that a person talks to, the latest first."""
    readings: Mapping[str, Reading]
    """Each provider's limits. A provider whose limits are unknown is left out."""
    main_provider: str
    """The provider whose limits count as the agent's own."""
    providers: Mapping[str, str]
    """For each model of the sessions, the provider whose limits it uses."""
