"""Whether Gemini CLI could start with nobody at the keyboard, and what it is waiting for (0.72.0)."""

from collections.abc import Iterator

from changeover.agents.engine import readiness
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.readiness import Activity, Hindrance
from changeover.agents.gemini import AGENT, configuration
from changeover.core.tasks import Session


def hindrances(seat: Seat, *, headless: bool) -> Iterator[Hindrance]:
    """In an untrusted folder a headless run exits at once. The interface asks, but works on meanwhile."""
    if "--skip-trust" not in seat.args and not configuration.is_trusted(seat):
        yield Hindrance(readiness.untrusted(AGENT).text, is_sure=headless)


def activity(session: Session, window_title: str) -> Activity | None:
    return "either" if window_title.startswith("\N{RAISED HAND}") else None
