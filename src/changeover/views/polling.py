"""Keeps a view up to date, at almost no cost while nothing happens."""

import contextlib
import signal
import time
from collections.abc import Iterator

from changeover.project.workspace import Workspace
from changeover.state.run import live_runs
from changeover.system.files import stamp
from changeover.views.limits import found_models
from changeover.views.report import StatusReport, status_report

POLL_SECONDS = 0.5


class Throttle:
    """Spaces a job out so that it takes at most `share` of the time, however slow it turns out to be."""

    def __init__(self, least_seconds: float, share: float) -> None:
        self._least_seconds, self._share, self._next_at = least_seconds, share, 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next_at

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        began = time.process_time()
        try:
            yield
        finally:
            rest = (time.process_time() - began) / self._share
            self._next_at = time.monotonic() + max(self._least_seconds, rest)


@contextlib.contextmanager
def until_stopped() -> Iterator[None]:
    """End the block quietly on Ctrl-C or SIGTERM, which is how a watching command is meant to end."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        yield


def status_reports(workspace: Workspace) -> Iterator[StatusReport]:
    """Yield the report at every poll.

    It is rebuilt when one of its files changes, and now and then anyway.
    """
    layout, clock = workspace.layout, Throttle(5, share=0.005)
    limits = [layout.limits_file(model.account) for model in workspace.models or found_models(workspace)]
    paths: list[str] = []
    seen = None
    while True:
        stamps = [*map(stamp, paths), live_runs(layout)]
        if stamps != seen or clock.is_due:
            with clock.turn():
                report, seen = status_report(workspace), stamps
            paths = [*limits, layout.project_folder, *(w.transcript for w in report.working if w.transcript)]
        yield report
        time.sleep(POLL_SECONDS)
