"""Entries that only an agent's own CLI can make."""

import shlex
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from changeover.agents.engine.setup import Job
from changeover.core.errors import UserError
from changeover.install.places import Place, executable_of
from changeover.redaction.secrets import redact
from changeover.redaction.terminal_text import one_line
from changeover.system.programs import startable

_TIMEOUT_SECONDS = 120


class Call(NamedTuple):
    place: Place
    args: Sequence[str]

    def __str__(self) -> str:
        return shlex.join([self.place.agent.executables[0], *self.args])

    def run(self) -> str:
        program = executable_of(self.place.agent) or self.place.agent.executables[0]
        try:
            result = subprocess.run(
                startable([program, *self.args]),
                env=self.place.environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            cause = str(error)
        else:
            if result.returncode == 0:
                return result.stdout
            cause = result.stderr or f"exit status {result.returncode}"
        raise UserError(f"`{self}` failed ({one_line(redact(cause), 200)}). Put that right and try again.")


def calls_for(place: Place, job: Job, *, wanted: bool) -> list[Call]:
    """What must be run to have exactly one job as we want it, or none."""
    found = job.find(Call(place, job.list_args).run())
    kept = next((job_id for job_id, is_current in found.items() if is_current and wanted), None)
    removals = [Call(place, job.remove_args(job_id)) for job_id in found if job_id != kept]
    return [*removals, Call(place, job.add_args)] if wanted and kept is None else removals
