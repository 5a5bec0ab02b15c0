"""OpenClaw's sessions, the limits of its providers, and the model that a session is pinned to."""

import re
import time
from collections.abc import Iterator

from changeover.agents.engine.hosting import HostedSession, Survey
from changeover.agents.openclaw.gateway import Gateway
from changeover.core.limits import Reading
from changeover.core.windows import DAY, HOUR, WEEK, Window
from changeover.fastpath.values import epoch_seconds, number, object_at, objects_in, text
from changeover.system.stored import Json

# A window is told only by its label: one of these, or a length such as `5h` or `Tokens (5h)` (2026.9.6).
# Z.ai's `Monthly` counts calls of its web tools, and so is left out.
_LENGTHS = {"day": DAY, "week": WEEK, "tokens (limit)": WEEK, "premium": 30 * DAY}
_FAMILY_LENGTHS = {"opus": WEEK, "sonnet": WEEK, "fable": WEEK, "pro": DAY, "flash": DAY}
_UNITS = {"h": HOUR, "d": DAY}
# Each of these providers uses the limits of another, so switching between the two would gain nothing.
_REPORTED_AS = {
    "claude-cli": "anthropic",
    "minimax-cn": "minimax",
    "minimax-portal": "minimax",
    "minimax-portal-cn": "minimax",
}


def survey(home: str) -> Survey:
    gateway = Gateway(home)
    agents = gateway.agents()
    sessions = [_session(row, agents.get(row.get("agentId"), {}), home) for row in gateway.sessions()]
    models = {model for session in sessions for model in (*session.models, session.pinned) if model}
    return Survey(
        sessions=sessions,
        readings=readings(gateway),
        main_provider=main_provider(agents[None]),
        providers={model: provider_of(model) for model in models},
    )


def pin(home: str, key: str, model: str | None) -> None:
    Gateway(home).call("sessions.patch", key=key, model=model)


def main_provider(agent: Json) -> str:
    return provider_of(text(object_at(agent, "model").get("primary")) or "")


def provider_of(model: str) -> str:
    """The name under which OpenClaw reports the usage of `provider/model`."""
    provider = model.partition("/")[0].lower()
    return _REPORTED_AS.get(provider, provider)


def readings(gateway: Gateway) -> dict[str, Reading]:
    """A provider reports its limits only to a subscription's login."""
    usage, now = gateway.call("usage.status"), time.time()
    # The gateway may answer from an old cache, and refresh it afterwards (2026.9.6).
    seen_at = min(epoch_seconds(usage.get("updatedAt")) or now, now)
    providers = objects_in(usage.get("providers"))
    found = {str(entry.get("provider")): list(_windows(entry, seen_at)) for entry in providers}
    return {name: Reading(source="cli", windows=windows) for name, windows in found.items() if windows}


def _windows(provider: Json, seen_at: float) -> Iterator[Window]:
    for given in objects_in(provider.get("windows")):
        label, used = str(given.get("label")).lower(), number(given.get("usedPercent"))
        counted = re.fullmatch(r"(?:tokens \()?(\d+)([hd])\)?", label)
        length = int(counted[1]) * _UNITS[counted[2]] if counted else (_LENGTHS | _FAMILY_LENGTHS).get(label)
        if length and used is not None:
            yield Window(
                length_seconds=length,
                used_percent=used,
                seen_at=seen_at,
                resets_at=epoch_seconds(given.get("resetAt")),
                scope=label if label in _FAMILY_LENGTHS else None,
            )


def _session(row: Json, agent: Json, home: str) -> HostedSession:
    models = object_at(agent, "model")
    is_pinned = row.get("modelOverrideSource") == "user"  # OpenClaw's own failover says `auto`
    return HostedSession(
        key=row["key"],
        id=row["sessionId"],
        folder=text(agent.get("workspace")) or home,
        models=[name for name in (models.get("primary"), *(models.get("fallbacks") or ())) if name],
        pinned=f"{row.get('modelProvider')}/{row.get('model')}" if is_pinned else None,
        active_at=epoch_seconds(row.get("lastInteractionAt") or row.get("updatedAt")) or 0,
        is_busy=bool(row.get("hasActiveRun")),
        has_subagents=bool(row.get("hasActiveSubagentRun")),
    )
