"""The values that pass between the server and a dialect, which is one vendor's form of the model API."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

from changeover.demo.script import Call, Error, Step, WindowName

Json = dict[str, Any]
Kind = Literal["main", "subagent", "compact", "side", "other"]
"""`side` is a model call outside the conversation, such as a title. `other` is no model call at all."""


@dataclass
class Request:
    path: str
    headers: Mapping[str, str] = field(repr=False)
    """Names are in lower case."""
    body: Json = field(repr=False)
    arrived_at: float
    kind: Kind = "other"
    step: Step | None = None
    answered_at: float | None = None

    @cached_property
    def text(self) -> str:
        """Every string in the body, decoded and in order: all that the model was shown."""
        return "\n".join(_strings(self.body))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


@dataclass(frozen=True)
class Window:
    used_percent: float
    resets_at: int
    length_seconds: int


Windows = Mapping[WindowName, Window]


@dataclass(frozen=True)
class Reply:
    """What the model says and calls, in the agent's own tools."""

    text: str
    calls: Sequence[Call]
    input_tokens: int


@dataclass(frozen=True)
class Response:
    status: int
    content: str
    headers: Mapping[str, str] = field(default_factory=dict)
    content_type: str = "application/json"


class Dialect(Protocol):
    """A vendor's model API."""

    def classify(self, request: Request) -> Kind: ...

    def improvise(self, request: Request) -> Step:
        """The answer to a model call that has no script."""

    def answer(self, request: Request, reply: Reply, windows: Windows) -> Response: ...

    def refuse(self, error: Error, windows: Windows) -> Response: ...

    def look_up(self, request: Request, windows: Windows) -> Response:
        """The answer to a request of kind `other`."""
