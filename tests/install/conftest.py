import os
import subprocess
import sys
from pathlib import Path

import pytest

from changeover.agents.registry import agent_named
from tests.support.programs import path_with_git


class Machine:
    """A home and a git project, with stand-ins for Claude Code and Codex that only tell their version."""

    def __init__(self, home, programs):
        self.home, self.programs, self.project = home, programs, Path.cwd()
        self.claude, self.codex = home / ".claude/settings.json", home / ".codex/hooks.json"
        self.codex_config = home / ".codex/config.toml"
        self.config, self.state = home / ".config/changeover/config.yaml", home / ".local/state/changeover"

    def install(self, agent, version):
        if os.name == "nt":
            self.write(self.programs / f"{agent}.cmd", f"@echo {version}\n")
        else:
            self.write(self.programs / agent, f"#!/bin/sh\necho {version}\n").chmod(0o755)

    def write(self, path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def changeover(self, *args, status=0, cwd=None):
        command = [sys.executable, "-m", "changeover", *args]
        result = subprocess.run(command, input="", cwd=cwd, capture_output=True, encoding="utf-8")
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    def snapshot(self):
        """Every file and folder, but for our own state."""
        paths = [*self.home.rglob("*"), *self.project.rglob("*")]
        return {
            path: path.is_file() and path.read_bytes()
            for path in paths
            if not path.is_relative_to(self.home / ".local") and not path.is_relative_to(self.home / ".cache")
        }


@pytest.fixture
def machine(isolated_home, tmp_path, monkeypatch):
    machine = Machine(isolated_home, tmp_path / "programs")
    for name in ("claude", "codex"):
        machine.install(name, agent_named(name).tested_version)
    subprocess.run(["git", "init", "--quiet"], check=True)
    monkeypatch.setenv("PATH", path_with_git(machine.programs))
    return machine
