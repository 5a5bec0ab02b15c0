"""The detached process that sends one message to every channel, and then ends."""

import sys
import time
from threading import Thread

import msgspec

from changeover.config.schema import Notifications
from changeover.core.errors import UserError
from changeover.notify import channels, desktop, services
from changeover.notify.posting import post
from changeover.state.faults import log_fault

LIFETIME_SECONDS = 120


def deliver(settings: Notifications, text: str, patience_seconds: float) -> list[tuple[str, str | None]]:
    """Send to all channels side by side. Gives each one with its error and the fix, or None."""
    deadline = time.monotonic() + patience_seconds
    outcomes: dict[str, str | None] = {
        name: f"{name.title()} did not answer in time. Check the network and try again."
        for name in channels.chosen(settings)
    }

    def send(name: str) -> None:
        outcomes[name] = channels.problem(settings, name) or _failure(settings, name, text, deadline)

    # Daemons, because neither a name lookup nor an answer that trickles in obeys a socket's timeout.
    threads = [Thread(target=send, args=(name,), daemon=True) for name in outcomes]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return list(outcomes.items())


def _failure(settings: Notifications, name: str, text: str, deadline: float) -> str | None:
    try:
        if name == "desktop":
            desktop.show(text)
        else:
            post(services.MESSAGES[name](settings, text), deadline)
    except UserError as error:
        return str(error)
    except Exception as error:  # only its type is told: its text may quote the URL
        return f"{name.title()} could not be sent to ({type(error).__name__}). Check its settings."
    return None


def main() -> None:
    settings, text = msgspec.json.decode(sys.stdin.buffer.read(), type=tuple[Notifications, str])
    for name, failure in deliver(settings, text, LIFETIME_SECONDS):
        if failure:
            log_fault(f"notify {name}", UserError(failure))


if __name__ == "__main__":
    main()
