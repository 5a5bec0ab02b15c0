"""Whether Claude Code could start with nobody at the keyboard, and what it is waiting for (2.1.358)."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from changeover.agents.claude import AGENT
from changeover.agents.claude.account import payer, state_file_of
from changeover.agents.claude.autoresume import registry_entries
from changeover.agents.engine import readiness
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.readiness import Activity, Hindrance
from changeover.agents.engine.settings import json_in, main_checkout
from changeover.core.tasks import Session
from changeover.fastpath.values import number, object_at, parse_object
from changeover.system.worktrees import project_root

_OLDEST_VERSION = "2.1.234"
# With one of these it may leave out its opening questions.
_UNASKING_VARIABLES = ("CLAUDE_CODE_SANDBOXED", "IS_DEMO")


def hindrances(seat: Seat, *, headless: bool) -> Iterator[Hindrance]:
    home = AGENT.home(seat.env)
    if _is_logged_out(home, seat):
        yield readiness.logged_out(AGENT, seat)
    may_ask = not headless and not any(map(seat.env.get, _UNASKING_VARIABLES))
    if may_ask and not _is_trusted(state_file_of(home, seat.env), seat.folder):
        yield readiness.untrusted(AGENT)
    if outdated := readiness.outdated(AGENT, seat, _OLDEST_VERSION):
        yield outdated


def activity(session: Session, window_title: str) -> Activity | None:
    """An entry outlives a kill, so of several for one session the newest counts."""
    entry = max(registry_entries(session), key=lambda each: number(each.get("startedAt")) or 0, default={})
    if entry.get("status") == "waiting":
        return "approval" if str(entry.get("waitingFor")).endswith(("prompt", "request")) else "answer"
    return "idle" if entry.get("status") == "idle" else "busy" if entry else None


def _is_logged_out(home: str, seat: Seat) -> bool:
    """`auth status` refreshes an expired token, so it is asked only where there seems to be no token."""
    paying = payer(home, seat.args, seat.env, seat.folder)
    may_be_in_keychain = sys.platform == "darwin" and paying.login is not None
    if paying.credentials or may_be_in_keychain or os.path.exists(os.path.join(home, ".credentials.json")):
        return False
    status = parse_object(readiness.printed_by(seat, "auth", "status").encode()) or {}
    return status.get("loggedIn") is False


def _is_trusted(state_file: str, folder: str) -> bool:
    """Trust in any folder above counts, as does trust in a linked worktree's main checkout."""
    projects = object_at(json_in(state_file), "projects")
    trusted = (path for path in projects if object_at(projects, path).get("hasTrustDialogAccepted"))
    places = (Path(folder), Path(main_checkout(project_root(folder))))
    return any(place.is_relative_to(os.path.realpath(path)) for path in trusted for place in places)
