"""One entry of the chain: an agent with its arguments and its account."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace


class Model(Struct, frozen=True, kw_only=True):
    name: str
    agent: str
    account: str
    """Whoever pays. Models with the same account share their limits."""
    model_id: str | None = None
    args: Sequence[str] = ()
    env: Mapping[str, str] = {}
    command: Sequence[str] = ()
    provider: str | None = None
    """The vendor, cloud or server that answers, if that is known."""
    is_local: bool = False
    """Whether we point its agent at the Ollama server at `endpoint`."""
    endpoint: str | None = None
    enabled: bool = True
    asks_usage: bool = True
    refusal_wordings: Sequence[str] = ()
    """The user's own wordings of a limit, which add to the built-in ones."""
    ignores_guardrails: bool = False
    """The user allows it work even if its agent cannot enforce the task's guardrails."""

    def without_secrets(self) -> Model:
        """The part that hooks need, which is safe to store."""
        return replace(self, args=(), env={}, command=(), endpoint=None)
