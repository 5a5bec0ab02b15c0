"""A file that a launch puts outside the run's folder goes, however the run ends."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from changeover.agents.engine.arguments import option_value
from changeover.agents.registry import agent_named
from changeover.project.workspace import Workspace
from changeover.state.run import Run
from changeover.supervisor import recovery
from tests.agents.test_contract import invocation_of


def reap(run):
    subprocess.run([sys.executable, "-m", "changeover.supervisor.reaper", run.folder], check=True)


@pytest.mark.parametrize("clear_up", [recovery.salvage, recovery.discard, reap])
def test_geminis_attachment_does_not_outlive_a_killed_run(tmp_path, isolated_home, clear_up):
    run = Run(folder=str(tmp_path / "run"), settings=Workspace().settings([]), task_id="1")
    invocation_of(
        agent_named("gemini"), run.folder, headless=True, handoff="See @cart.py", held_prompt="Secret."
    )
    (attached,) = isolated_home.glob(".gemini/tmp/*/handoff*")

    clear_up(run)

    assert not attached.exists()


@pytest.mark.posix
def test_groks_link_goes_and_without_one_the_handoff_is_in_the_prompt(tmp_path, monkeypatch):
    run = Run(folder=str(tmp_path / "my run"), settings=Workspace().settings([]), task_id="1")

    def opening():
        started = invocation_of(agent_named("grok"), run.folder, headless=True, handoff="See @cart.py")
        return Path(option_value(started.argv, "--prompt-file")).read_text("utf-8")

    def refuse(*args, **options):
        raise PermissionError

    attached = Path(re.search(r"@(\S+)", opening())[1])
    assert attached.read_text("utf-8") == "See @cart.py"

    monkeypatch.setattr(os, "symlink", refuse)
    assert opening().endswith("See @\N{WORD JOINER}cart.py")
    assert not os.path.lexists(attached.parent)
