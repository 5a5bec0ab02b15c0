"""Asks an agent's CLI a question, in JSON lines, without starting a session."""

import contextlib
import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence

from changeover.fastpath.values import parse_object
from changeover.system.processes import end_processes, family_of, wait_for_end
from changeover.system.programs import OWN_CONSOLE, startable
from changeover.system.stored import Json

TIMEOUT_SECONDS = 10
# A refresh token works once, so a CLI that is ended before it has saved the new one is logged out.
_REFRESH_PATIENCE_SECONDS = 45
_EXIT_PATIENCE_SECONDS = 3


def first_answer(
    argv: Sequence[str],
    env: Mapping[str, str],
    questions: Sequence[Json],
    wanted: Callable[[Json], bool],
    *,
    is_refreshing: Callable[[], bool] = lambda: False,
) -> Json | None:
    """Send `questions`, and return the first line that is `wanted`.

    The CLI is ended either way, but not while it `is_refreshing` its login.
    """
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
        timer = threading.Timer(TIMEOUT_SECONDS, _end, (process, is_refreshing))
        timer.daemon = True
        timer.start()
        try:
            with contextlib.suppress(OSError):  # it has ended already
                process.stdin.write("".join(f"{json.dumps(line)}\n" for line in questions).encode())
            replies = (parse_object(line) or {} for line in process.stdout)
            return next(filter(wanted, replies), None)
        finally:
            timer.cancel()
            _end(process, is_refreshing)


def _end(process: subprocess.Popen[bytes], is_refreshing: Callable[[], bool]) -> None:
    """Let a refresh finish, let the CLI exit at the end of its input, and only then end what is left."""
    deadline = time.monotonic() + _REFRESH_PATIENCE_SECONDS
    while process.poll() is None and is_refreshing() and time.monotonic() < deadline:
        time.sleep(0.05)
    family = family_of(process.pid) if process.poll() is None else []
    assert process.stdin
    process.stdin.close()
    wait_for_end(family[:1], _EXIT_PATIENCE_SECONDS)
    end_processes(family)
