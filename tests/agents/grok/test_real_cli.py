"""The real Grok Build as a source and as a target."""

import json

import pytest

from changeover.rehearsal.script import Fail, Run, Say, Write
from tests.support.story import (
    NO_COOLDOWN,
    TASK,
    assert_knows_the_work,
    legs,
    running,
    state_folder,
    transcript,
    work_then_refuse,
)
from tests.support.waiting import wait_until


def run(rehearsal, chain, *args):
    return rehearsal.changeover("run", "--headless", "--chain", chain, *args)


@pytest.mark.parametrize(("first", "second"), [("grok", "codex"), ("codex", "grok")])
def test_headless_refusal_moves_the_work(rehearsal, first, second):
    rehearsal.models[first].script(*work_then_refuse())
    rehearsal.models[second].script(Say("VAT is added."))

    result = run(rehearsal, f"{first},{second}", TASK)

    assert (result.returncode, result.stdout) == (0, "VAT is added.\n"), result.stderr
    assert_knows_the_work(rehearsal.models[second].wait_for_request(1))
