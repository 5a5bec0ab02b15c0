"""Real servers, started in a rehearsal's home."""

import socket
import subprocess
from contextlib import contextmanager

from changeover.system.processes import end_processes, family_of
from tests.support.waiting import wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(rehearsal, argv, is_ready):
    """Yields the path of its log."""
    path = rehearsal.root / f"{argv[0]}.log"
    with (
        path.open("wb") as log,
        subprocess.Popen(argv, env=rehearsal.env, cwd=rehearsal.root, stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(is_ready, f"{argv[0]} to answer", timeout=120)
            yield path
        finally:
            end_processes(family_of(server.pid))
