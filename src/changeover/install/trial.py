"""Runs an installed command as its agent would, against a scratch state so that it records nothing."""

import json
import os
import subprocess
import tempfile

from changeover.agents.engine.commands import through_shell
from changeover.install.places import Place
from changeover.state.layout import fault_log_file
from changeover.system.fastjson import parse_object
from changeover.system.jsonl import last_records

_TIMEOUT_SECONDS = 20


def failure_of(command: str, place: Place, event: str | None, folder: str) -> str | None:
    """Why the hook for `event`, or for None the status line, does not work. None if it does."""
    with tempfile.TemporaryDirectory(prefix="changeover-doctor-", ignore_cleanup_errors=True) as scratch:
        try:
            result = subprocess.run(
                through_shell(command),
                input=json.dumps(place.agent.setup.sample_payload(event, scratch)),
                cwd=folder,
                env=_environment(place, scratch),
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return f"it had not ended after {_TIMEOUT_SECONDS} s"
        # A hook exits 0 whatever happens, so its faults show only in the log.
        log = os.path.join(scratch, os.path.basename(fault_log_file()))
        if fault := next(last_records(log), None):
            return str(fault["message"])
    if result.returncode:
        last_line = result.stderr.strip().rpartition("\n")[2]
        return f"exit status {result.returncode}: {last_line}"
    if event is None:
        return None if result.stdout.strip() else "it printed nothing"
    is_answer = not result.stdout.strip() or parse_object(result.stdout.encode()) is not None
    return None if is_answer else "it printed something that is not JSON"


def _environment(place: Place, scratch: str) -> dict[str, str]:
    """Without our other variables, which would silence the hook or tie it to a live `run`."""
    kept = {
        name: value
        for name, value in place.environment().items()
        if not name.startswith("CHANGEOVER_") or name == "CHANGEOVER_CONFIG_HOME"
    }
    return kept | {"CHANGEOVER_STATE_HOME": scratch, "XDG_CACHE_HOME": scratch}
