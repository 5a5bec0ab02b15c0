"""The config, the package or the system's answers change while a run is at work."""

import json
import os
import shutil
from pathlib import Path

import psutil

import changeover
from changeover.system.processes import marked_processes
from tests.support.story import TASK
from tests.support.waiting import wait_until


def test_a_model_disabled_meanwhile_gets_no_work(cast):
    cast.plays(one="begin reply pause refuse fail", two="begin reply", three="begin reply")
    path = Path(os.environ["XDG_CONFIG_HOME"], "changeover", "config.yaml")

    with cast.paused_run():
        config = json.loads(path.read_bytes())
        config["models"]["two"]["enabled"] = False
        path.write_text(json.dumps(config), encoding="utf-8")

    assert cast.launched() == ["one", "three"]


def test_a_run_outlives_the_removal_of_its_package(cast, tmp_path, monkeypatch):
    shutil.copytree(Path(changeover.__file__).parent, tmp_path / "changeover")
    # Modules are loaded in the order of their names, so this one shows when the run has them all.
    (tmp_path / "changeover" / "zz.py").write_text(
        "open(f'{__file__}.loaded', 'w').close()", encoding="utf-8"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    Path("MEMORY.md").write_text("Prices are in cents.\n", encoding="utf-8")
    cast.plays(one="begin reply pause refuse fail", two="begin reply")

    with cast.paused_run() as run:
        wait_until(lambda: not any(cast.state.glob("projects/*/runs/*/held-prompt.txt")), "the first reply")
        wait_until((tmp_path / "changeover" / "zz.py.loaded").exists, "the last module")
        shutil.rmtree(tmp_path / "changeover")

    assert (run.returncode, cast.launched()) == (0, ["one", "two"]), run.told
    assert not (cast.state / "faults.jsonl").exists()


def test_arguments_for_an_agent_that_is_missing_go_to_no_other(cast):
    cast.plays(one="begin reply")

    result = cast.call("run", "--chain", "claude,one", TASK, "--", "--dangerously-skip-permissions")

    assert "one starts without --dangerously-skip-permissions, which you typed for claude." in result.stderr
    assert "--dangerously-skip-permissions" not in cast.launches()[0]["args"]


def test_a_process_whose_environment_cannot_be_read_is_passed_over(monkeypatch):
    def fail(_process):
        raise SystemError("returned a result with an exception set")

    monkeypatch.setattr(psutil.Process, "environ", fail)

    assert marked_processes("PATH", os.environ["PATH"]) == []
