import os
import sys
from pathlib import Path

import pytest

from tests.support.programs import install_npm_script

collect_ignore_glob = [] if sys.platform == "win32" else ["test_*.py"]


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """A folder at the head of the PATH, which also has Python."""
    folder = tmp_path / "npm (Zoë)"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder};{Path(sys.executable).parent};{os.environ['PATH']}")
    return folder


@pytest.fixture
def project(programs, tmp_path, monkeypatch):
    """The current folder, with stand-ins for Claude Code and Codex installed as npm would."""
    for agent in ("claude", "codex"):
        install_npm_script(programs, agent, Path(__file__).with_name("stand_in.py").read_text("utf-8"))
    folder = tmp_path / "My Café & 店"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder
