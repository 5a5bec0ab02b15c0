"""Figures and times, as every line that we show writes them."""

from collections.abc import Iterable

from msgspec.structs import asdict

from changeover.core.windows import Window
from changeover.fastpath import line
from changeover.fastpath.line import clock_time as clock_time
from changeover.fastpath.line import percent as percent
from changeover.fastpath.line import tokens as tokens
from changeover.fastpath.line import working_set as working_set


def time_note(until: float | None, now: float, whose: str | None = None, *, is_retry: bool) -> str:
    """What follows a sentence about a limit: when it resets or, if nobody has said, when we try again."""
    if until is None:
        return ""
    if is_retry:
        subject = f"next try with {whose} at" if whose else "next try at"
    else:
        subject = f"{whose} resets first, at" if whose else "resets"
    return f" ({subject} {clock_time(until, now)})"


def pace(window: Window, now: float) -> str | None:
    """Whether the present pace lasts until the reset. None while it is too early, or too late, to say."""
    return line.pace(asdict(window), now)


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m" if minutes else f"{seconds}s"


def listed_commands(commands: Iterable[str]) -> str:
    """Return the commands for a sentence, each in backticks."""
    return ", ".join(f"`{command}`" for command in commands)
