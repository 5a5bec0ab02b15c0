"""Changeover and its peers, installed as a user would install them, with a throwaway home to run in."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.sessions import generate, path_in
from benchmarks.timing import Call, race
from changeover.demo import clis
from changeover.demo.home import Home, throwaway_home

CHECKOUT = Path(__file__).parent.parent
AGENTS = ("claude", "codex")
SIZES = {"100 KB": 100_000, "10 MB": 10_000_000, "100 MB": 100_000_000}

_CACHE = CHECKOUT / ".peers_cache"
_PYTHON_PEERS = ("context-gauge==0.2.0", "baton-agents==0.1.0", "claude-handoff==0.20.0")
_NPM_PEER = "@cometix/ccline@1.1.2"


@dataclass(frozen=True)
class Field:
    home: Home
    scripts: Path
    ccline: Path

    def session(self, agent: str, size_bytes: int) -> tuple[Path, int]:
        """A generated session in the project, and its seed."""
        seed = size_bytes + AGENTS.index(agent)
        path = path_in(self.home.root / f".{agent}", agent, str(self.home.project), seed)
        if not path.exists():
            generate(agent, path, size_bytes, str(self.home.project), seed)
        return path, seed

    def changeover(self, *arguments: str | Path) -> Call:
        return Call([self.scripts / "changeover", *arguments])

    def in_starts(self, calls: dict[str, Call], rounds: int) -> dict[str, float]:
        """Each call's CPU time as a multiple of `python -c pass`, which runs in the same rounds."""
        bare = Call([self.scripts / "python", "-c", "pass"])
        seconds = race({"": bare, **calls}, self.home.env, self.home.project, rounds)
        return {name: seconds[name] / seconds[""] for name in calls}


def agent_clis() -> Path:
    given = os.environ.get("CHANGEOVER_TEST_CLIS")
    return Path(given) if given else clis.install(AGENTS, CHECKOUT / ".clis_cache")


def install() -> None:
    environment = _CACHE / "venv"
    _run("uv", "venv", "--clear", environment)
    _run(
        "uv",
        "pip",
        "install",
        "--python",
        environment,
        "--reinstall-package",
        "changeover",
        CHECKOUT,
        *_PYTHON_PEERS,
    )
    _run("npm", "install", "--ignore-scripts", "--prefix", _CACHE / "npm", _NPM_PEER)
    agent_clis()


@contextmanager
def prepared_field() -> Iterator[Field]:
    scripts = _CACHE / "venv" / "bin"
    # The peer's own binary, as its installer would put it in the settings, and not its Node launcher.
    ccline = min((_CACHE / "npm" / "node_modules" / "@cometix").glob("ccline-*/ccline"))
    with throwaway_home(AGENTS, clis=agent_clis()) as home:
        home.env["PATH"] = os.pathsep.join([str(scripts), home.env["PATH"]])
        yield Field(home, scripts, ccline)


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, capture_output=True)
