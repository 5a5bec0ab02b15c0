"""Antigravity CLI, as a scripted executable that prints what users have reported of the real one."""

import os
import time

import pytest

from changeover.agents.engine.failures import classify
from changeover.demo.script import Fail, Say
from tests.support.story import TASK

QUOTA = (
    "Individual quota reached. Please upgrade your subscription to increase your limits. Resets in 4h53m54s."
)
ERRORS = f"""error: {QUOTA}
AGY_ERROR: {{"short_error":"RESOURCE_EXHAUSTED (code 429): {QUOTA}","error_code":429,"retryable":true}}"""


def test_its_refusal_has_a_reset():
    now = time.time()
    assert classify(ERRORS, now).refusal.resets_at == pytest.approx(now + 4 * 3600 + 53 * 60 + 54, abs=1)


def test_it_gets_the_handoff_and_its_refusal_moves_the_work_on(rehearsal):
    agy = rehearsal.root / "bin" / "agy"
    agy.parent.mkdir()
    agy.write_text(
        f"#!/bin/sh\nprintf '%s\\n' \"$@\" >~/arguments\ncat >&2 <<'END'\n{ERRORS}\nEND\nexit 3\n", "utf-8"
    )
    agy.chmod(0o755)
    rehearsal.env["PATH"] = os.pathsep.join([str(agy.parent), rehearsal.env["PATH"]])
    rehearsal.models["copilot"].script(Fail("usage_limit"))
    rehearsal.models["pi"].script(Say("Done."))

    result = rehearsal.changeover(
        "run", "--headless", "--permissions", "edit", "--chain", "copilot,agy,pi", TASK
    )

    assert result.stdout == "Done.\n", result.stderr
    assert "agy hit its usage limit" in result.stderr
    arguments = (rehearsal.root / "arguments").read_text("utf-8")
    assert arguments.startswith("--mode\naccept-edits\n--print=[Changeover]")
    assert TASK in arguments
    assert TASK in rehearsal.models["pi"].wait_for_request(1).text
