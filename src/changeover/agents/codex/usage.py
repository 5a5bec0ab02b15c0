"""Asking Codex for its account's limits (0.177.4)."""

import time
from collections.abc import Mapping

from changeover.agents.codex.app_server import ask
from changeover.agents.codex.live import MAIN_BUCKET, parse_credits, parse_windows
from changeover.core.limits import Credits, Reading
from changeover.core.models import Model
from changeover.fastpath.values import object_at
from changeover.system.stored import Json

# Codex's processes do not take turns to refresh a login, and a refresh token that is sent twice can force a
# logout. So the one that we ask has no address to refresh at. With an expired token it cannot say.
_NO_REFRESH = {"CODEX_REFRESH_TOKEN_URL_OVERRIDE": "none"}


def ask_usage(model: Model, executable: str, env: Mapping[str, str]) -> Reading | None:
    return reading_in_answer(ask(executable, {**env, **_NO_REFRESH}, "account/rateLimits/read"), time.time())


def reading_in_answer(result: Json, now: float) -> Reading | None:
    buckets = object_at(result, "rateLimitsByLimitId")
    main = object_at(buckets, MAIN_BUCKET) or object_at(result, "rateLimits")
    windows = parse_windows(main, now) if main.get("limitId") in (None, MAIN_BUCKET) else []
    if result.get("ordinaryUsageAllowed") is False and all(window.used_percent < 100 for window in windows):
        # Some limit that no window shows is spent, so these low figures must not lift a refusal.
        return None
    others = (object_at(buckets, name) for name in buckets if name != MAIN_BUCKET)
    own = [window for bucket in others for window in parse_windows(bucket, now) if window.scope]
    credits = parse_credits(main, now) or Credits(are_usable=False, at=now)
    return Reading(source="cli", windows=[*windows, *own], credits=credits) if windows else None
