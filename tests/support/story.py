"""The task that the end-to-end tests move between agents."""

import json
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from changeover.demo.script import Fail, Limit, Run, Write
from tests.support.waiting import wait_until

TASK = "Add VAT to the cart. Never rename TOTAL."
FAILING_COMMAND = "python3 -c 'import vat; print(vat.RATE / 0)'"
NO_COOLDOWN = {"thresholds": {"min_switch_interval": 0}}

both_ways = pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "claude")])
each_agent = pytest.mark.parametrize("agent", ["claude", "codex"])


def work_then_refuse(resets_in=3600):
    refusal = Fail("usage_limit", limits={"five_hour": Limit(100, resets_in=resets_in)})
    return Write("vat.py", "RATE = 20\n"), Run(FAILING_COMMAND), refusal


def assert_knows_the_work(request):
    for fact in (TASK, "vat.py", FAILING_COMMAND, "ZeroDivisionError"):
        assert fact in request.text


def state_folder(rehearsal):
    return rehearsal.root / ".local" / "state" / "changeover"


def legs(rehearsal):
    tasks = sorted(state_folder(rehearsal).glob("projects/*/tasks/*.json"))
    return [leg for task in tasks for leg in json.loads(task.read_bytes())["legs"]]


def transcript(rehearsal):
    """What the working agent has written so far."""
    paths = [Path(leg["session"]["path"]) for leg in legs(rehearsal)[-1:] if leg["session"]]
    return b"".join(path.read_bytes() for path in paths if path.exists())


def wait_for_reading(rehearsal, used_percent):
    """The status line and the rollout report a moment after the answer shows."""

    def is_recorded():
        accounts = (json.loads(file.read_bytes()) for file in state_folder(rehearsal).glob("limits/*.json"))
        return any(w["used_percent"] == used_percent for limits in accounts for w in limits["windows"])

    wait_until(is_recorded, f"a reading of {used_percent}%")


def running(rehearsal, *names):
    """The command line of each of the home's processes whose name begins so. They come and go meanwhile."""
    found = []
    for process in rehearsal.home.processes():
        with suppress(psutil.NoSuchProcess):
            if process.name().startswith(names):
                found.append(process.cmdline())
    return found
