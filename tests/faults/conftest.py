import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from changeover.system.processes import marked_processes
from tests.support.desk import COMMAND
from tests.support.story import TASK
from tests.support.waiting import TIMEOUT_SECONDS, wait_until

collect_ignore_glob = ["*"] if sys.platform == "win32" else []


class Cast:
    """A chain of stand-ins, each with an account of its own and the actions that it plays."""

    def __init__(self, desk):
        self.desk, self.state = desk, Path(os.environ["XDG_STATE_HOME"], "changeover")
        desk.install("codex", Path(__file__).with_name("stand_in.py").read_text(encoding="utf-8"))

    def plays(self, **plays):
        def entry(name):
            env = {"CODEX_HOME": str(Path.home() / name), "PLAY": plays[name]}
            return {"cli": "codex", "env": env, "usage_check": "none"}

        path = Path(os.environ["XDG_CONFIG_HOME"], "changeover", "config.yaml")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"models": {name: entry(name) for name in plays}}), encoding="utf-8")

    def call(self, *args):
        """Whatever the outcome, it is told in our own lines, and is not put down to a bug."""
        result = self.desk.call(*args)
        assert all(line.startswith("changeover: ") for line in result.stderr.splitlines()), result.stderr
        assert "our bug" not in result.stderr
        return result

    @contextmanager
    def paused_run(self):
        """Inside the block the agent is at its `pause`. Afterwards the run has ended, with `told` set."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen([*COMMAND, "run", TASK], **pipes) as run:
            try:
                wait_until((Path.home() / "paused").exists, "the agent to pause")
                wait_until(lambda: any(self.state.glob("projects/*/sessions/*.task")), "its session")
                yield run
                (Path.home() / "go").touch()
                run.told = run.communicate(timeout=TIMEOUT_SECONDS)[1]
            finally:
                run.kill()
        assert "Traceback" not in run.told

    def launches(self):
        log = Path.home() / "launches.jsonl"
        return [json.loads(line) for line in log.read_bytes().splitlines()] if log.exists() else []

    def launched(self):
        return [launch["model"] for launch in self.launches()]

    def survivors(self):
        return marked_processes("HOME", str(Path.home()))


@pytest.fixture
def cast(desk):
    cast = Cast(desk)
    yield cast
    for process in cast.survivors():
        process.kill()
