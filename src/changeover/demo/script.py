"""What a scripted model does, in steps that mean the same to every agent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

WindowName = Literal["five_hour", "weekly"]
Error = Literal["usage_limit", "rate_limit", "overloaded", "auth", "context_overflow"]


@dataclass(frozen=True)
class Limit:
    """How full a usage window is.

    The reset time is fixed when the window opens, `resets_in` seconds ahead (an hour if not given).
    Only a different `resets_in` moves it. Once it has passed, the window is gone.
    """

    used_percent: float
    resets_in: int | None = None


@dataclass(frozen=True, kw_only=True)
class _Options:
    input_tokens: int = 1000
    delay: float = 0
    """Seconds between the request's arrival and the answer."""
    limits: Mapping[WindowName, Limit] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    """More headers for the response, in the vendor's own words."""


@dataclass(frozen=True)
class Say(_Options):
    """Answer and end the turn."""

    text: str


@dataclass(frozen=True)
class Run(_Options):
    """Run a shell command, after saying `text` if there is any."""

    command: str
    text: str = ""


@dataclass(frozen=True)
class Write(_Options):
    """Create or replace a file with the agent's edit tool. A relative path is in the first project."""

    path: str
    content: str
    text: str = ""


@dataclass(frozen=True)
class Call(_Options):
    """Call a tool by the agent's own name for it. A string input makes a free-form call."""

    name: str
    input: Mapping[str, Any] | str
    text: str = ""
    namespace: str | None = None


@dataclass(frozen=True)
class Fail(_Options):
    """Answer with an error. A usage limit fills the five-hour window unless one is full already."""

    error: Error


Step = Say | Run | Write | Call | Fail
