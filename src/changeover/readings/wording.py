"""Figures and times, as every line that we show writes them."""

from __future__ import annotations

import time

from changeover.readings.windows import DAY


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


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m" if minutes else f"{seconds}s"
