"""A user's machine for the commands that show things: sessions, readings, runs and scripted CLIs."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.core.windows import FIVE_HOURS, Window
from changeover.project.workspace import Workspace
from changeover.state.layout import config_file
from changeover.state.run import Run
from changeover.system.files import write_atomically
from changeover.system.locks import Lock
from tests.support.programs import install_script, path_with_git
from tests.support.waiting import TIMEOUT_SECONDS, wait_until

COMMAND = (sys.executable, "-m", "changeover")
HOSTILE = "\x1b]0;owned\x07\x1b[2J\x9b31m[red]:smile:[/nothing]"


class Rollout:
    """A Codex session in the current folder, which a test writes turn by turn."""

    def __init__(self, session_id="0001", request="Add VAT to the cart.", source="cli"):
        self.path = (
            Path.home() / ".codex/sessions/2027/01/02" / f"rollout-2027-01-02T00-00-00-{session_id}.jsonl"
        )
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.session = Session(agent="codex", id=session_id, path=str(self.path))
        self.resets_at = int(time.time()) + 3600
        self._write("session_meta", id=session_id, cwd=os.getcwd(), source=source)
        self.prompt(request)

    def prompt(self, text):
        self._write("event_msg", type="user_message", message=text)

    def reply(self, fill, used_percent=None, bucket="codex", text="Done."):
        info = {
            "last_token_usage": {"total_tokens": fill, "input_tokens": fill},
            "model_context_window": 380_000,
        }
        window = {"used_percent": used_percent, "window_minutes": 300, "resets_at": self.resets_at}
        self._write("event_msg", type="agent_message", message=text)
        self._write(
            "event_msg", type="token_count", info=info, rate_limits={"limit_id": bucket, "primary": window}
        )
        return self

    def finish(self):
        self._write("event_msg", type="task_complete")
        return self

    def resume_here(self):
        self._write("turn_context", cwd=os.getcwd())

    def refuse(self):
        error = {"message": "You’ve hit your usage limit.", "codex_error_info": "usage_limit_exceeded"}
        self._write("event_msg", type="task_complete", error=error)

    def _write(self, kind, /, **payload):
        record = {"timestamp": datetime.now(UTC).isoformat(), "type": kind, "payload": payload}
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")


class Desk:
    """Its PATH holds git and the scripted CLIs, and no real agent."""

    def __init__(self, monkeypatch):
        self.bin = Path.home() / "bin"
        self.bin.mkdir()
        monkeypatch.setenv("PATH", path_with_git(self.bin))
        monkeypatch.delenv("COLUMNS", raising=False)

    def install(self, name, source=""):
        """A CLI that logs its start and then runs this Python source."""
        log = f"open({str(self.bin / f'{name}.starts')!r}, 'a').write('.')"
        install_script(self.bin, name, f"{log}\n{source}\n")

    def starts(self, name):
        log = self.bin / f"{name}.starts"
        return log.stat().st_size if log.exists() else 0

    def configure(self, **sections):
        write_atomically(config_file(), json.dumps(sections))

    def record(self, name, used_percent=None, *, age=0, resets_in=3600, refusal=None):
        workspace, seen_at = Workspace(), time.time() - age
        window = Window(
            length_seconds=FIVE_HOURS,
            used_percent=used_percent,
            seen_at=seen_at,
            resets_at=int(time.time()) + resets_in,
        )
        reading = Reading(source="hook", windows=[] if used_percent is None else [window], refusal=refusal)
        workspace.ledger.record(workspace.model_named(name).account, reading, seen_at)
        return window

    @contextmanager
    def live_run(self, run_id="run-1", session=None, **fields):
        """What a supervisor of claude and codex publishes. Afterwards it looks killed."""
        workspace = Workspace()
        settings = workspace.settings([workspace.model_named(name) for name in ("claude", "codex")])
        folder = os.path.join(workspace.layout.runs_folder, run_id)
        run = Run(**{"folder": folder, "settings": settings, "task_id": "task-1"} | fields)
        with Lock(run.files.run_file):
            run.save()
            if session:
                run.report_session(session)
            yield run

    def call(self, *args, **env):
        return subprocess.run(
            [*COMMAND, *map(str, args)],
            env=os.environ | env,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
        )

    def text(self, *args, **env):
        result = self.call(*args, **env)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def json(self, *args, **env):
        return json.loads(self.text(*args, "--json", **env))

    @contextmanager
    def start(self, *args):
        """A command that keeps running. It must end cleanly on SIGTERM."""
        output = Output(self.bin / f"output-{time.monotonic_ns()}")
        with output.path.open("wb") as file, subprocess.Popen([*COMMAND, *args], stdout=file) as process:
            try:
                yield output
            finally:
                process.terminate()
        assert process.returncode == 0 or os.name == "nt"  # there it is killed outright


class Output:
    def __init__(self, path):
        self.path = path

    @property
    def text(self):
        return self.path.read_text(encoding="utf-8")

    def wait_for(self, wanted):
        wait_until(lambda: wanted in self.text, repr(wanted))
