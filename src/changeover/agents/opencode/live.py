"""A running OpenCode. It calls no hooks, so all that is known comes from polling its files."""

from __future__ import annotations

from changeover.agents.engine.hookless import parse_hook, parse_status, render_answer
from changeover.agents.engine.signals import Observation
from changeover.core.tasks import Session

__all__ = ["observe", "parse_hook", "parse_status", "render_answer"]


def observe(session: Session) -> Observation:
    from changeover.agents.opencode import observing  # SQLite is too slow an import for the hook path

    return observing.observe(session)
