import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchmarks.sessions import path_in, session_id, write_session
from changeover.core.tasks import Leg, Session, Task
from changeover.handoff.build import build_handoff
from changeover.project.workspace import Workspace


class Project:
    """A folder in which sessions happen one after another, an hour apart, as the legs of one task."""

    def __init__(self, home):
        self.home, self.root = home, Path.cwd().resolve()
        self.workspace = Workspace()
        self.legs, self._now = [], 1_700_000_000.0

    @contextmanager
    def session(self, agent="claude", request=None, cwd=None):
        seed, cwd = len(self.legs), str(cwd or self.root)
        path = path_in(self.home / f".{agent}", agent, cwd, seed)
        with write_session(agent, path, cwd, seed) as writer:
            writer.session = Session(agent=agent, id=session_id(seed), path=str(path))
            self.resume(writer, request)
            yield writer

    def resume(self, writer, request=None):
        writer.log._now = self._now = self._now + 3600
        session = writer.session
        self.legs.append(Leg(model=session.agent, started_at=self._now, session=session, request=request))

    @property
    def task(self):
        return Task(id="20231114-000000-abcdef", legs=self.legs)

    def handoff(self, **options):
        return build_handoff(self.workspace, self.task, **{"reason": "usage limit"} | options)

    def run(self, *arguments, cwd=None):
        command = [sys.executable, "-m", "changeover", *arguments]
        return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")

    def git(self, *arguments):
        identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def commit(self, **texts):
        self.git("init", "-b", "trunk")
        for name, text in texts.items():
            self.write(name, text)
        self.git("add", ".")
        self.git("commit", "--allow-empty", "-m", "Start the shop")


@pytest.fixture
def project(isolated_home):
    return Project(isolated_home)


@pytest.fixture(params=["claude", "codex"])
def agent(request):
    return request.param
