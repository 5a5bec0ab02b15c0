"""An adapter's optional `host.py`: an agent that runs its sessions itself, and moves them between models."""

import importlib
import importlib.util
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol, cast

from changeover.agents.registry import Agent, all_agents
from changeover.readings.limits import Reading
from changeover.record import Record


class HostedSession(Record):
    key: str
    """Outlasts `id`, which changes when the user starts afresh."""
    id: str
    folder: str
    models: Sequence[str]
    """The host's own primary model for it, then the fallbacks. Each is `provider/model`."""
    pinned: str | None
    """The model chosen for this session alone, by the user or by us."""
    active_at: float
    is_busy: bool
    has_subagents: bool


class Survey(Record):
    sessions: Sequence[HostedSession]
    """Those that a person talks to, the latest first."""
    readings: Mapping[str, Reading]
    """By provider. One that is missing is unknown."""
    main_provider: str
    """The one whose limits count as the agent's own."""


class Host(Protocol):
    """Both raise `UserError` if the host does not answer."""

    def survey(self, home: str) -> Survey: ...

    def pin(self, home: str, key: str, model: str | None) -> None:
        """None leaves the choice to the host again."""


def hosts() -> Iterator[tuple[Agent, Host]]:
    for agent in all_agents():
        if importlib.util.find_spec(module := f"changeover.agents.{agent.name}.host"):
            yield agent, cast(Host, importlib.import_module(module))


def provider_of(model: str) -> str:
    return model.partition("/")[0]
