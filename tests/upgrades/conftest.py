"""A home folder as release 0.1 (commit 6ebc9df) left it, moved to the test's folder and to the present.

`released_home.json` was recorded once, with the real Claude Code and Codex on scripted model servers:

    changeover init --yes
    changeover run --headless "Add VAT to the cart."
    changeover note --decision "Money is kept as Decimal."
    changeover run --headless "Port the invoices."          # Claude Code is refused, and Codex finishes
    changeover recall marzipan
    changeover run --headless "Round the totals half up."   # killed before the reply

The agents' own instructions were cut from their transcripts. Never record it again with later code.
Nothing here imports Changeover, so that these tests hold however its inside changes.
"""

import hashlib
import json
import os
import re
import sqlite3
import subprocess
import sys
import sysconfig
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest

collect_ignore_glob = ["*"] if sys.platform == "win32" else []  # it was recorded with POSIX paths

RECORDING = Path(__file__).with_name("released_home.json")
PROGRAM = os.path.join(sysconfig.get_path("scripts"), "changeover")
# The next agent: it prints its prompt, and each file that the prompt names.
NEXT_AGENT = """
import os, re, sys
print(sys.argv[1])
for path in filter(os.path.isfile, re.findall(r"/[^\\s`]+\\.md", sys.argv[1])):
    print(open(path, encoding="utf-8").read())
"""


def name_hash(key):
    """How the release made a file's name from a path."""
    return f"{int.from_bytes(key.encode()) % 2_654_435_761:08x}"


def relocated(recording, home):
    """The recording's files, with each path, each hash of a path and each time brought up to date."""
    swaps = {
        "{HOME}": str(home),
        "{HOME-SLUG}": re.sub(r"[^A-Za-z0-9]", "-", str(home)),
        "{PROGRAM}": PROGRAM,
    }
    seconds = int(time.time() - recording["recorded_at"])

    def moved(text):
        for old, new in swaps.items():
            text = text.replace(old, new)
        return text

    def later(stamp):
        return (datetime.fromisoformat(stamp[0]) + timedelta(seconds=seconds)).isoformat()

    for old, key in recording["name_hashes"].items():
        swaps[old] = name_hash(moved(key))
    for old, content in recording["sha256"].items():
        swaps[old] = hashlib.sha256(moved(content).encode()).hexdigest()
    text = moved(json.dumps(recording["files"]))
    text = re.sub(r"\b17990\d{5}\b", lambda epoch: str(int(epoch[0]) + seconds), text)
    return json.loads(re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", later, text))


class ReleasedHome:
    def __init__(self, home):
        self.home, self.project, self.state = home, home / "shop", home / ".local/state/changeover"
        self.project.mkdir()
        for name, file in relocated(json.loads(RECORDING.read_bytes()), home).items():
            self._write(home / name, file["lines"], file["modified_at"])
        self.env = os.environ | {"HOME": str(home), "PATH": f"{home / 'bin'}:/usr/bin:/bin"}
        for agent in ("claude", "codex"):
            self._write(home / "bin" / agent, ["#!/bin/sh", "echo 999.0.0"], time.time()).chmod(0o700)
        config = home / ".config/changeover/config.yaml"
        models = json.loads(config.read_bytes())["models"]
        models["next"] = {"command": [sys.executable, "-c", NEXT_AGENT, "{prompt}"]}
        config.write_text(json.dumps({"models": models}), encoding="utf-8")

    def _write(self, path, lines, modified_at):
        for folder in reversed(path.parents):
            if not folder.exists():
                folder.mkdir(mode=0o700)
        path.touch(mode=0o600)
        if path.suffix == ".sqlite":
            with closing(sqlite3.connect(path)) as database:
                database.executescript("\n".join(lines))
        else:
            path.write_text("\n".join(lines), encoding="utf-8")
        os.utime(path, (modified_at, modified_at))
        return path

    def run(self, *argv, stdin=""):
        options = {"cwd": self.project, "env": self.env, "capture_output": True, "encoding": "utf-8"}
        done = subprocess.run(argv, input=stdin, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        assert not list(self.state.rglob("*.damaged"))
        return done.stdout

    def text(self, *arguments):
        return self.run(PROGRAM, *arguments)

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--json"))

    def edit(self, pattern, change):
        """Pass each JSON document or line in the matching state files through `change`."""
        paths = list(self.state.rglob(pattern))
        assert paths, pattern
        for path in paths:
            text = path.read_text(encoding="utf-8")
            documents = text.splitlines() if path.suffix == ".jsonl" else [text]
            changed = (json.dumps(change(json.loads(document))) + "\n" for document in documents)
            path.write_text("".join(changed), encoding="utf-8")


@pytest.fixture
def released(isolated_home):
    return ReleasedHome(isolated_home.resolve())
