"""`gauge --self-test`: generated sessions of known size, through the real readers and bands."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence

from msgspec import Struct

from changeover.agents.protocols import Sample
from changeover.agents.registry import Agent, samplers
from changeover.core.gauge import BANDS, Gauge
from changeover.project.workspace import Workspace
from changeover.views.context import context_report

_FLOOR = 21_000

Figures = tuple[int | None, str | None]
"""The working set and its band."""


class Check(Struct, frozen=True):
    agent: str
    case: str
    passed: bool
    expected: Figures
    found: Figures | None
    """None if the file was not recognised."""


def run_checks(workspace: Workspace) -> Iterator[Check]:
    with tempfile.TemporaryDirectory() as folder:
        for agent, sample in samplers():
            for case, fills, expected in _cases(workspace.config.context.bands):
                found = _measure(workspace, agent, sample, fills, os.path.join(folder, "sample.jsonl"))
                yield Check(agent.name, case, found == expected, expected, found)


def _cases(edges: Sequence[int]) -> Iterator[tuple[str, list[int], Figures]]:
    yield "no reply yet", [], (None, None)
    for below, above, edge in zip(BANDS, BANDS[1:], edges, strict=False):
        if edge:
            yield f"just under {edge:,}", [_FLOOR, _FLOOR + edge - 1], (edge - 1, below.name)
        yield f"at {edge:,}", [_FLOOR, _FLOOR + 1, _FLOOR + edge], (edge, above.name)


def _measure(
    workspace: Workspace, agent: Agent, sample: Sample, fills: Sequence[int], path: str
) -> Figures | None:
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in sample.records(fills))
        file.write('{"type": "cut mid-li')
    session = agent.transcripts.session_at(path)
    if session is None:
        return None
    # The edges are tested where the config puts them, and not where an early compaction would move them.
    context = context_report(workspace, session)
    band = Gauge(fill=context.fill, floor=context.floor).band(workspace.config.context.bands)
    return context.working, band.name if band else None
