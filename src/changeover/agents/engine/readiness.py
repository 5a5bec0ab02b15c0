"""What would keep an agent from going on with nobody at the keyboard, and how its CLI is asked."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from typing import Literal, Protocol

from msgspec import Struct

from changeover.agents.engine.enforcing import Seat
from changeover.agents.registry import Agent
from changeover.core.tasks import Session
from changeover.system.programs import OWN_CONSOLE, startable

# The last three wait for the user. "either" is for an agent that does not say which.
Activity = Literal["busy", "idle", "approval", "answer", "either"]

_TIMEOUT_SECONDS = 5


class Hindrance(Struct, frozen=True):
    text: str
    """What is wrong and how to put it right, in whole sentences."""
    is_sure: bool = True
    """Otherwise the user is warned, but the model still gets work."""
    is_question: bool = False
    """Whether the agent asks about it as it starts, so that a user who is there can let it go on."""
    is_login: bool = False
    """A model on a local server needs none."""


class Readiness(Protocol):
    """The `readiness` part of an agent."""

    def hindrances(self, seat: Seat, *, headless: bool) -> Iterator[Hindrance]:
        """What would hinder a start. Only what is known counts, and no question may refresh a token."""

    def activity(self, session: Session, window_title: str) -> Activity | None:
        """What the agent's interface is doing, if it tells. It is asked every few seconds."""


def logged_out(agent: Agent, seat: Seat) -> Hindrance:
    command = " ".join([agent.executables[0], *agent.login_arguments])
    home = seat.env.get(agent.home_variable or "")
    where = f", with {agent.home_variable} set to {home}" if home else ""
    return Hindrance(f"{agent.title} is not logged in. Run `{command}`{where}.", is_login=True)


def untrusted(agent: Agent) -> Hindrance:
    text = f"{agent.title} does not trust this folder yet. Start it here once, and say yes."
    return Hindrance(text, is_question=True)


def outdated(agent: Agent, seat: Seat, oldest: str) -> Hindrance | None:
    """A warning, if the CLI is older than the oldest version that is known to work."""
    version = version_in(printed_by(seat, "--version"))
    if not version or version >= version_in(oldest):
        return None
    found = ".".join(map(str, version))
    text = f"{agent.title} {found} is older than {oldest}, the oldest version known to work."
    return Hindrance(f"{text} Update it: {agent.install_hint}.", is_sure=False)


def version_in(text: str) -> tuple[int, ...]:
    found = re.search(r"\d+(\.\d+)+", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def printed_by(seat: Seat, *args: str) -> str:
    """What the CLI prints for `args`, on either stream and with any exit status. Empty if it does not end."""
    assert seat.executable
    # An empty folder, so that no project's settings are loaded before the user has trusted them.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            done = subprocess.run(
                startable([seat.executable, *args], seat.env),
                env={**seat.env, "CHANGEOVER_DISABLE": "1"},
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
                check=False,
                start_new_session=True,  # so that it cannot touch the terminal that an agent is using
                creationflags=OWN_CONSOLE,
            )
        except (OSError, subprocess.SubprocessError):
            return ""
    return (done.stdout or done.stderr).decode("utf-8", "replace")
