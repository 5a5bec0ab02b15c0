"""An adapter's optional `sample.py`, which gives `gauge --self-test` a session to read."""

import importlib
import importlib.util
from collections.abc import Iterator, Sequence
from typing import Any, Protocol, cast

from changeover.agents.registry import Agent, all_agents


class Sample(Protocol):
    def records(self, fills: Sequence[int]) -> Iterator[dict[str, Any]]:
        """The lines of a session with one reply at each of these fills."""


def samplers() -> Iterator[tuple[Agent, Sample]]:
    for agent in all_agents():
        if importlib.util.find_spec(module := f"changeover.agents.{agent.name}.sample"):
            yield agent, cast(Sample, importlib.import_module(module))
