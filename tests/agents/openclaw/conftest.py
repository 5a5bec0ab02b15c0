import json
import os
import time
from pathlib import Path

import pytest

from tests.support.programs import install_script, path_with_git, write_config
from tests.support.story import NO_COOLDOWN
from tests.support.transcripts import FIXTURES

HISTORY = FIXTURES / "openclaw" / "2026.9.6-history.jsonl"


class OpenClaw:
    def __init__(self, file):
        self._file = file
        row = {
            "key": "agent:main:main",
            "sessionId": "s1",
            "agentId": "main",
            "updatedAt": time.time() * 1000,
        }
        row |= {"modelProvider": "a", "model": "main", "totalTokens": 59_000, "contextTokens": 128_000}
        models = {"primary": "a/main", "fallbacks": ["a/small", "b/backup"]}
        self._save(
            agent={"id": "main", "workspace": os.getcwd(), "model": models},
            sessions=[row],
            messages=[json.loads(line) for line in HISTORY.read_bytes().splitlines()],
            jobs=[{"id": "theirs", "name": "changeover", "payload": {"kind": "agentTurn"}}],
            providers=[],
            calls=[],
            failing=None,
        )

    def __getitem__(self, key):
        return json.loads(self._file.read_bytes())[key]

    def set(self, **changes):
        self._save(**json.loads(self._file.read_bytes()) | changes)

    def set_session(self, **changes):
        self.set(sessions=[self["sessions"][0] | changes])

    def use(self, percent, resets_in=3600):
        window = {"label": "5h", "usedPercent": percent, "resetAt": (time.time() + resets_in) * 1000}
        self.set(
            providers=[{"provider": "a", "windows": [window, {"label": "Extra usage", "usedPercent": 100}]}]
        )

    @property
    def pinned(self):
        row = self["sessions"][0]
        return f"{row['modelProvider']}/{row['model']}" if row.get("modelOverrideSource") else None

    def _save(self, **state):
        self._file.write_text(json.dumps(state), encoding="utf-8")


@pytest.fixture
def openclaw(tmp_path, monkeypatch):
    """The stand-in, as the only agent on PATH."""
    programs = tmp_path / "programs"
    install_script(programs, "openclaw", Path(__file__).with_name("stand_in.py").read_text(encoding="utf-8"))
    monkeypatch.setenv("PATH", path_with_git(programs))
    monkeypatch.setenv("STAND_IN_STATE", str(tmp_path / "state.json"))
    write_config(**NO_COOLDOWN)
    return OpenClaw(tmp_path / "state.json")
