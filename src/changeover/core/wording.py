"""Figures and times, as every line that we show writes them."""

from __future__ import annotations

import time

from changeover.core.windows import DAY, Window


def tokens(count: int) -> str:
    if count >= 999_500:
        return f"{count / 1e6:.1f}M"
    return f"{round(count / 1000)}K" if count >= 1000 else str(count)


def percent(used: float) -> str:
    """Rounded down, so that 100% means spent."""
    return f"{int(used)}%"


def clock_time(moment: float, now: float) -> str:
    """Local time, with as much of the date as it takes."""
    distance = abs(moment - now)
    form = "%H:%M" if distance < 0.75 * DAY else "%a %H:%M" if distance < 6 * DAY else "%b %d %H:%M"
    return time.strftime(form, time.localtime(moment))


def reset_note(resets_at: float | None, now: float, whose: str | None = None) -> str:
    """What follows a sentence about a limit."""
    subject = f"{whose} resets first, at" if whose else "resets"
    return "" if resets_at is None else f" ({subject} {clock_time(resets_at, now)})"


def pace(window: Window, now: float) -> str | None:
    """Whether the present pace lasts until the reset. None while it is too early, or too late, to say."""
    runs_out_at = window.runs_out_at(now)
    if runs_out_at is None or window.used_percent >= 100:
        return None
    return "lasts" if runs_out_at >= window.expires_at else f"runs out {clock_time(runs_out_at, now)}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m" if minutes else f"{seconds}s"
