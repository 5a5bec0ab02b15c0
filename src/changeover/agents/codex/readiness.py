"""Whether Codex could start with nobody at the keyboard, and what it is waiting for (0.177.4)."""

import os
from collections.abc import Iterator

from msgspec.structs import replace

from changeover.agents.codex import AGENT
from changeover.agents.codex.layers import is_trusted, layers_of
from changeover.agents.engine import readiness
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.readiness import Activity, Hindrance
from changeover.core.tasks import Session
from changeover.fastpath.values import object_at, text
from changeover.system.stored import Json
from changeover.system.worktrees import project_root

_OLDEST_VERSION = "0.160.0"
_KEY_VARIABLES = ("CODEX_API_KEY", "OPENAI_API_KEY", "CODEX_ACCESS_TOKEN")


def hindrances(seat: Seat, *, headless: bool) -> Iterator[Hindrance]:
    config = layers_of(AGENT.home(seat.env), seat.args, seat.folder).config
    if _needs_login(config, seat) and _is_logged_out(seat):
        yield readiness.logged_out(AGENT, seat)
    # It asks in every repository that is not trusted, whatever the arguments, but nowhere else.
    is_repository = os.path.exists(os.path.join(project_root(seat.folder), ".git"))
    if not headless and is_repository and not is_trusted(config, seat.folder):
        yield readiness.untrusted(AGENT)
    if outdated := readiness.outdated(AGENT, seat, _OLDEST_VERSION):
        # Its interface is always started with this option, which 0.152.0 lacks.
        usage = "" if headless else readiness.printed_by(seat, "--help")
        yield replace(outdated, is_sure=bool(usage) and "--no-daemon" not in usage)


def activity(session: Session, window_title: str) -> Activity | None:
    """Its rollout has no record of a dialog, but the title is the same for an approval and for a question."""
    return "either" if "] Action Required" in window_title else None


def _needs_login(config: Json, seat: Seat) -> bool:
    """`login status` says "Not logged in" of a working provider that needs none."""
    if "--oss" in seat.args or any(map(seat.env.get, _KEY_VARIABLES)):
        return False
    name = text(config.get("model_provider")) or "openai"
    return name == "openai" or object_at(config, "model_providers", name).get("requires_openai_auth") is True


def _is_logged_out(seat: Seat) -> bool:
    """The CLI is asked only if there is no file of tokens, since the login may be in a keyring."""
    has_tokens = os.path.exists(os.path.join(AGENT.home(seat.env), "auth.json"))
    return not has_tokens and "Not logged in" in readiness.printed_by(seat, "login", "status")
