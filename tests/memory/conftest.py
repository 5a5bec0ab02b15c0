import json
import os
import re
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from changeover.core.tasks import Session
from changeover.project.workspace import Workspace
from changeover.state.layout import config_file


class Project:
    """A project with memory files, a config, and Claude Code sessions."""

    def __init__(self, root, home):
        self.root, self.home = root, home

    @property
    def workspace(self):
        return Workspace(str(self.root))

    @property
    def index(self):
        return Path(self.workspace.layout.index_file)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def configure(self, **memory):
        self.write(config_file(), json.dumps({"memory": memory}))

    def talk(self, session_id, *turns, seconds_ago=60):
        """Add turns, each a prompt and its reply, to a session."""
        slug = re.sub("[^A-Za-z0-9]", "-", str(self.root))
        path = self.home / ".claude" / "projects" / slug / f"{session_id}.jsonl"
        before, at = path.read_bytes() if path.exists() else b"", time.time() - seconds_ago
        records = []
        for number, text in enumerate((text for turn in turns for text in turn), before.count(b"\n")):
            role = "assistant" if number % 2 else "user"
            message = {"id": f"msg_{number}", "model": "claude-opus", "stop_reason": "end_turn"}
            message |= {"content": [{"type": "text", "text": text}]}
            record = {
                "type": role,
                "uuid": f"u{number}",
                "parentUuid": f"u{number - 1}" if number else None,
                "isSidechain": False,
                "sessionId": session_id,
                "cwd": str(self.root),
                "timestamp": datetime.fromtimestamp(at, UTC).isoformat(),
                "message": {"role": role} | (message if number % 2 else {"content": text}),
            }
            records.append(json.dumps(record, separators=(",", ":")) + "\n")
        os.utime(self.write(path, before + "".join(records).encode()), (at, at))
        return Session(agent="claude", id=session_id, path=str(path))


@pytest.fixture
def project(tmp_path, isolated_home, monkeypatch):
    root = tmp_path.resolve() / "shop"
    (root / ".git/objects").mkdir(parents=True)
    (root / ".git/HEAD").touch()
    monkeypatch.chdir(root)
    return Project(root, isolated_home)
