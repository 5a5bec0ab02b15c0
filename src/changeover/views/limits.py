"""Reports the usage limits of each model."""

import os
from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from changeover.agents.registry import AGENT_NAMES, agent_named
from changeover.core import wording
from changeover.core.decisions import Rules
from changeover.core.models import Model
from changeover.core.windows import Window
from changeover.project.chain import find_executable, implied_model
from changeover.project.usage import is_stale
from changeover.project.workspace import Workspace

State = Literal["ready", "spent", "not installed", "disabled"]
Level = Literal["low", "warning", "threshold"]


class WindowReport(Struct, frozen=True):
    name: str
    label: str
    used_percent: float
    level: Level
    resets_at: float | None
    pace: str | None
    trail: Sequence[Sequence[float]]
    """`[time, percent]` points, the present figure last."""


class ModelReport(Struct, frozen=True):
    name: str
    agent: str
    state: State
    windows: Sequence[WindowReport]
    exhausted: bool
    exhausted_until: float | None
    is_retry: bool
    """Whether `exhausted_until` is no reset, but only the time of the next try."""
    observed_at: float | None
    source: str | None
    stale: bool


def found_models(workspace: Workspace) -> list[Model]:
    """List the models to show if the config names none: each agent that is installed or has been used."""

    def is_in_use(model: Model) -> bool:
        if find_executable(model) or workspace.ledger.load(model.account).observed_at:
            return True
        agent, home = agent_named(model.agent), workspace.home_of(model)
        if agent.only_on_request or (agent.sessions and not os.path.isdir(home)):
            return False
        return any(agent.transcripts.find_sessions(home, None))

    return [
        model for name in AGENT_NAMES if (model := implied_model(name, workspace.folder)) and is_in_use(model)
    ]


def model_report(workspace: Workspace, model: Model, now: float) -> ModelReport:
    limits = workspace.ledger.load(model.account)
    standing = workspace.settings([]).standing(model, now)
    until = standing.exhausted_until(now)
    # A window for one family of models is worth seeing unless the model is known to be of another.
    windows = standing.windows if model.model_id else [w for w in limits.windows if w.expires_at > now]
    return ModelReport(
        name=model.name,
        agent=model.agent,
        state=_state(model, spent=until is not None),
        windows=[_window_report(window, workspace.rules, now, spent=until is not None) for window in windows],
        exhausted=until is not None,
        exhausted_until=until,
        is_retry=standing.awaits_retry(now),
        observed_at=limits.observed_at,
        source=limits.source,
        # Asking the CLI in vain delays the next try, but it must not make an old reading look fresh.
        stale=bool(windows) and is_stale(workspace, replace(limits, asked_at=0), now),
    )


def usage_fields(model: ModelReport) -> dict[str, Any]:
    """One entry of `usage --json`."""
    return {
        "windows": [
            {"name": window.name, "used_percent": window.used_percent, "resets_at": window.resets_at}
            for window in model.windows
        ],
        "exhausted": model.exhausted,
        "exhausted_until": model.exhausted_until,
        "observed_at": model.observed_at,
        "source": model.source,
    }


def _state(model: Model, *, spent: bool) -> State:
    if not model.enabled:
        return "disabled"
    if not find_executable(model):
        return "not installed"
    return "spent" if spent else "ready"


def _window_report(window: Window, rules: Rules, now: float, *, spent: bool) -> WindowReport:
    used = window.used_percent
    level: Level = "warning" if used >= rules.warn_percent else "low"
    return WindowReport(
        name=window.name,
        label=window.label,
        used_percent=used,
        level="threshold" if used >= rules.switch_percent else level,
        resets_at=window.resets_at,
        pace=None if spent else wording.pace(window, now),
        trail=[*window.trail, [window.seen_at, used]],
    )
