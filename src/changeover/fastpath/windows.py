"""The arithmetic of one usage limit. A window here is the fields of a `core.windows.Window`, as JSON."""

from __future__ import annotations

from changeover.fastpath.values import epoch_seconds, number, pick

TYPE_CHECKING = False
if TYPE_CHECKING:
    from changeover.fastpath.values import Json

HOUR = 3600
DAY = 24 * HOUR
FIVE_HOURS = 5 * HOUR
WEEK = 7 * DAY

_NAMES = {FIVE_HOURS: "five_hour", DAY: "daily", WEEK: "weekly", 30 * DAY: "monthly"}
_LABELS = {"five_hour": "5h", "daily": "day", "weekly": "week", "monthly": "month"}
# Servers work the reset time out anew for each response, so it wobbles.
_RESET_WOBBLE_SECONDS = 120
_TRAIL_POINTS = 100
# Sessions that work side by side report figures out of order, but never further apart than this.
_DISORDER_PERCENT = 10


def windows_in(limits: Json, fields: Json, seen_at: float) -> list[Json]:
    """Read an agent's object of limits, whose `fields` are a `WindowFields` of `agents/engine/tables.py`."""
    windows: list[Json] = []
    for key, given in limits.items():
        slot = next((slot for slot in fields["lengths"] if f"{key}_".startswith(f"{slot}_")), None)
        used = number(pick(given, fields["used"]))
        if slot is None or used is None:
            continue
        minutes, remaining = (
            number(pick(given, fields[name])) if fields[name] else None for name in ("minutes", "resets_in")
        )
        resets_at = epoch_seconds(pick(given, fields["resets_at"]))
        window = {
            "length_seconds": minutes * 60 if minutes else fields["lengths"][slot],
            "used_percent": round(used * fields["scale"], 2),
            "seen_at": seen_at,
            "resets_at": resets_at or (None if remaining is None else seen_at + remaining),
            "scope": key[len(slot) + 1 :] or None,
        }
        windows.append(window | {"trail": [], "marks": []})
    return windows


def name(window: Json) -> str:
    return f"{_length_name(window)}_{window['scope']}" if window["scope"] else _length_name(window)


def label(window: Json) -> str:
    length = _LABELS.get(_length_name(window), _length_name(window).replace("_hour", "h"))
    return f"{length} {window['scope']}" if window["scope"] else length


def expires_at(window: Json) -> float:
    resets_at: float | None = window["resets_at"]
    return window["seen_at"] + window["length_seconds"] if resets_at is None else resets_at


def binds(window: Json, model_id: str | None) -> bool:
    """Whether the window limits this model, and not only some other family."""
    return window["scope"] is None or window["scope"] in (model_id or "").lower()


def is_fresh(window: Json, exact_at: float, now: float) -> bool:
    """Whether a reading's window is still open, and no older than the account's last exact figure."""
    return expires_at(window) > now and bool(window["seen_at"] >= min(exact_at, now))


def is_far_below(window: Json, other: Json) -> bool:
    """Whether two figures for one window are so far apart that the order of their times must decide."""
    return bool(other["used_percent"] - window["used_percent"] > _DISORDER_PERCENT)


def followed_by(old: Json, new: Json, *, exact: bool = False) -> Json:
    """Combine two readings, or return `old` itself if `new` is out of date.

    Use only rises within a window, unless the new figure is `exact`.
    """
    old_reset, new_reset = old["resets_at"], new["resets_at"]
    if old_reset and new_reset and abs(new_reset - old_reset) > _RESET_WOBBLE_SECONDS:
        return new if new["seen_at"] >= old["seen_at"] else old
    if new["seen_at"] < old["seen_at"] and is_far_below(old, new):
        return old
    new = new | {"resets_at": new_reset or old_reset}
    if new["used_percent"] < old["used_percent"]:
        return new if exact or (old_reset is None and new["seen_at"] > old["seen_at"]) else old
    if new["used_percent"] == old["used_percent"]:
        return old | {"resets_at": new["resets_at"]}
    moved = int(new["used_percent"]) > int(old["used_percent"])
    trail = [*old["trail"], [old["seen_at"], old["used_percent"]]] if moved else old["trail"]
    return new | {"trail": trail[-_TRAIL_POINTS:], "marks": old["marks"]}


def runs_out_at(window: Json, now: float) -> float | None:
    """When the present pace fills the window, which may be after its reset. None if unknown."""
    length, used = window["length_seconds"], window["used_percent"]
    if window["resets_at"] is None or used <= 0:
        return None
    # Take the pace over about the last fifth of the window, because a shorter span is mostly noise.
    earlier = [point for point in window["trail"] if point[0] <= now - length / 5]
    since, used_then = earlier[-1] if earlier else (window["resets_at"] - length, 0.0)
    if now - since < length / 50 or used <= used_then:
        return None
    percent_per_second: float = (used - used_then) / (now - since)
    return now + max(0.0, float(100 - used)) / percent_per_second


def _length_name(window: Json) -> str:
    # Name it by its length, never by its slot: some plans report the week first, or say 299 minutes.
    for length, known in _NAMES.items():
        if abs(window["length_seconds"] - length) <= length * 0.05:
            return known
    return f"{round(window['length_seconds'] / HOUR, 1):g}_hour"
