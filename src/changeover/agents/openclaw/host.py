"""OpenClaw's sessions, the limits of its providers, and the model that a session is pinned to."""

import re
import time
from collections.abc import Iterator

from changeover.agents.fields import epoch_seconds, number, object_at, objects_in, text
from changeover.agents.hosting import HostedSession, Survey, provider_of
from changeover.agents.openclaw.gateway import Gateway
from changeover.agents.protocols import Json
from changeover.readings.limits import Reading
from changeover.readings.windows import DAY, HOUR, WEEK, Window

# A window is told only by its label: one of these, or a number of hours (2026.9.6).
_LENGTHS = {"day": DAY, "week": WEEK}
_WEEKLY_SCOPES = ("opus", "sonnet")


def survey(home: str) -> Survey:
    gateway = Gateway(home)
    agents = gateway.agents()
    sessions = [_session(row, agents.get(row.get("agentId"), {}), home) for row in gateway.sessions()]
    return Survey(sessions=sessions, readings=readings(gateway), main_provider=main_provider(agents[None]))


def pin(home: str, key: str, model: str | None) -> None:
    Gateway(home).call("sessions.patch", key=key, model=model)


def main_provider(agent: Json) -> str:
    return provider_of(text(object_at(agent, "model").get("primary")) or "")


def readings(gateway: Gateway) -> dict[str, Reading]:
    """A provider reports its limits only to a subscription's login."""
    providers, now = objects_in(gateway.call("usage.status").get("providers")), time.time()
    found = {str(entry.get("provider")): list(_windows(entry, now)) for entry in providers}
    return {name: Reading(source="cli", windows=windows) for name, windows in found.items() if windows}


def _windows(provider: Json, now: float) -> Iterator[Window]:
    for given in objects_in(provider.get("windows")):
        label, used = str(given.get("label")).lower(), number(given.get("usedPercent"))
        scope = label if label in _WEEKLY_SCOPES else None
        hours = re.fullmatch(r"(\d+)h", label)
        length = int(hours[1]) * HOUR if hours else WEEK if scope else _LENGTHS.get(label)
        if length and used is not None:
            resets_at = epoch_seconds(given.get("resetAt"))
            yield Window(
                length_seconds=length, used_percent=used, seen_at=now, resets_at=resets_at, scope=scope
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
