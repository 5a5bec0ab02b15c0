"""Asks an agent's CLI a question, in JSON lines, without starting a session."""

import contextlib
import json
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from changeover.fastpath.values import parse_object
from changeover.system.processes import end_processes, family_of
from changeover.system.programs import OWN_CONSOLE, startable

Json = dict[str, Any]

TIMEOUT_SECONDS = 10


def first_answer(
    argv: Sequence[str], env: Mapping[str, str], questions: Sequence[Json], wanted: Callable[[Json], bool]
) -> Json | None:
    """Send `questions`, and return the first line that is `wanted`. The CLI is ended either way."""
    # An empty folder, because a headless agent trusts the settings of the one it starts in.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        subprocess.Popen(
            startable(argv, env),
            env={**env, "CHANGEOVER_DISABLE": "1"},
            cwd=folder,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # so that it cannot touch the terminal that an agent is using
            creationflags=OWN_CONSOLE,
        ) as process,
    ):
        assert process.stdin and process.stdout
        timer = threading.Timer(TIMEOUT_SECONDS, lambda: end_processes(family_of(process.pid)))
        timer.daemon = True
        timer.start()
        try:
            with contextlib.suppress(OSError):  # it has ended already
                process.stdin.write("".join(f"{json.dumps(line)}\n" for line in questions).encode())
            replies = (parse_object(line) or {} for line in process.stdout)
            return next(filter(wanted, replies), None)
        finally:
            timer.cancel()
            end_processes(family_of(process.pid))
