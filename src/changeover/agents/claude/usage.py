"""What Claude Code says of its account's limits, when it is asked and in a headless run (2.1.358)."""

import os
import time
from collections.abc import Mapping

from msgspec.structs import replace

from changeover.agents.claude import AGENT
from changeover.agents.claude.failures import FAMILY_OF_WINDOW
from changeover.agents.claude.layers import layers_of
from changeover.agents.claude.live import parse_windows
from changeover.agents.engine.cli_queries import first_answer
from changeover.core.limits import Credits, Reading
from changeover.core.models import Model
from changeover.core.windows import Window
from changeover.fastpath.values import number, object_at, objects_in, pick, text
from changeover.system.stored import Json

_ARGUMENTS = (
    *("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
    *("--no-session-persistence", "--strict-mcp-config", "--settings", '{"disableAllHooks":true}'),
)
_QUESTION = {"type": "control_request", "request_id": "1", "request": {"subtype": "get_usage"}}
# With this set the answer is always empty, and the CLI still starts a token refresh.
_OFFLINE_VARIABLE = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"
# Claude Code's processes take turns to refresh a login, and hold this lock meanwhile.
_REFRESH_LOCK, _STALE_LOCK_SECONDS = ".oauth_refresh.lock", 60


def ask_usage(model: Model, executable: str, env: Mapping[str, str]) -> Reading | None:
    home = AGENT.home(env)
    settings = (object_at(layer.settings, "env") for layer in layers_of(home, (), home))
    if any(variables.get(_OFFLINE_VARIABLE) for variables in (env, *settings)):
        return None
    answer = first_answer(
        [executable, *_ARGUMENTS],
        env,
        [_QUESTION],
        lambda reply: reply.get("type") == "control_response",
        is_refreshing=lambda: _is_refreshing(home),
    )
    return reading_in_answer(object_at(answer, "response", "response", "rate_limits"), time.time())


def reading_in_answer(limits: Json, now: float) -> Reading | None:
    """Read the `rate_limits` of an answer to `get_usage`."""
    # A model's own week comes as a key, in `model_scoped`, or in the server's own list of `limits`.
    listed = [*objects_in(limits.get("limits")), *objects_in(limits.get("model_scoped"))]
    names = (text(pick(entry, "display_name|scope.model.display_name")) or "" for entry in listed)
    own = {
        f"seven_day_{name.lower().removeprefix('claude ').split()[0]}": entry
        for name, entry in zip(names, listed, strict=True)
        if name.strip()
    }
    windows = _windows(limits | own, "utilization|percent", "resets_at", now)
    extra = object_at(limits, "extra_usage")
    is_usable = extra.get("is_enabled") is True and (number(extra.get("utilization")) or 0) < 100
    credits = Credits(are_usable=is_usable, at=now)
    return Reading(source="cli", windows=windows, credits=credits) if windows else None


def reading_in_event(info: Json, now: float) -> Reading:
    """Read the `rate_limit_info` of a headless run's event."""
    status = text(info.get("overageStatus"))
    is_usable = info.get("isUsingOverage") is True or status in ("allowed", "allowed_warning")
    return Reading(
        source="hook",
        windows=_windows(object_at(info, "unifiedWindows"), "utilization", "resetsAt", now, scale=100),
        credits=Credits(are_usable=is_usable, at=now) if is_usable or status else None,
        is_in_grace=info.get("rateLimitGraceActive") is True,
        is_live=True,
    )


def _windows(limits: Json, used_key: str, reset_key: str, now: float, scale: int = 1) -> list[Window]:
    windows = parse_windows(limits, used_key, reset_key, now, scale)
    named = (replace(w, scope=FAMILY_OF_WINDOW.get(f"seven_day_{w.scope}", w.scope)) for w in windows)
    return list({window.name: window for window in named}.values())


def _is_refreshing(home: str) -> bool:
    try:
        return time.time() - os.path.getmtime(os.path.join(home, _REFRESH_LOCK)) < _STALE_LOCK_SECONDS
    except OSError:
        return False
