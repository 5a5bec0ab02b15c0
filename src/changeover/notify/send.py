"""Starts sending notifications. Only the test message, and the exit of a container, wait for a service."""

import atexit
import os
import sys
import threading
import time

import msgspec

from changeover.config.schema import Config
from changeover.notify import channels
from changeover.notify.notice import Notice, compose
from changeover.project.workspace import Workspace
from changeover.state.faults import log_fault
from changeover.system.programs import start_detached

_PATIENCE_SECONDS = 15


def notify(workspace: Workspace, notice: Notice) -> None:
    """Start sending `notice` and return at once. Never raises."""
    settings = workspace.config.notifications
    try:
        if channels.chosen(settings) and getattr(settings.events, f"on_{notice.kind}"):
            text = compose(notice, os.path.basename(workspace.root), time.time(), channels.secrets(settings))
            _start_delivery(msgspec.json.encode((settings, text)))
    except Exception as error:
        log_fault("notify", error)


def send_test(workspace: Workspace) -> list[tuple[str, str | None]]:
    """Send a test message now. Return each channel with its error and the fix, or with None."""
    # Imported here, because the HTTP client is slow to load and only the detached process needs it.
    from changeover.notify.delivery import deliver

    text = "Changeover: this is a test. Notifications work."
    return deliver(workspace.config.notifications, text, _PATIENCE_SECONDS)


def problems(config: Config) -> list[str]:
    """Return a line for each chosen channel that lacks its token, chat id or URL."""
    settings = config.notifications
    return [found for name in channels.chosen(settings) if (found := channels.problem(settings, name))]


def _start_delivery(settings_and_text: bytes) -> None:
    """Start the detached process that sends the message, so that a slow service delays nothing."""
    process = start_detached(
        [sys.executable, "-P", "-m", "changeover.notify.delivery"],
        # The supervisor ends every process that carries its run's variables.
        env={name: value for name, value in os.environ.items() if not name.startswith("CHANGEOVER_RUN")},
    )
    # A daemon thread reaps the process, without holding up a caller that wants to exit.
    reaper = threading.Thread(target=process.wait, daemon=True)
    reaper.start()
    # A container ends with its first process, or with the command that an init runs, and kills the sender.
    if sys.platform == "linux" and 1 in (os.getpid(), os.getppid()):
        atexit.register(reaper.join, _PATIENCE_SECONDS)
    assert process.stdin
    with process.stdin as pipe:  # Other users could read an argument, and this holds tokens.
        pipe.write(settings_and_text)
