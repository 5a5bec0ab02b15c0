"""The agent releases that Changeover is tested against, and how to get them from npm."""

import json
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from changeover.agents.registry import agent_named
from changeover.core.errors import UserError
from changeover.system.programs import find_program, startable


def pinned(name: str) -> tuple[str, str]:
    """Return the agent's npm package and the version that Changeover is tested against."""
    agent = agent_named(name)
    return agent.install_hint.removeprefix("npm install -g "), agent.tested_version or "latest"


def install(agents: Iterable[str], cache: Path, other_packages: Mapping[str, str] | None = None) -> Path:
    """Install the agents into `cache`, unless they are there, and return the folder of their commands."""
    # Written last, and inside what npm manages, so an interrupted or deleted install is done again.
    receipt = cache / "node_modules" / ".changeover-installed.json"
    installed = json.loads(receipt.read_bytes()) if receipt.exists() else {}
    wanted = installed | dict(map(pinned, agents)) | dict(other_packages or {})
    if wanted != installed:
        _npm_install(wanted, cache)
        receipt.write_text(json.dumps(wanted), encoding="utf-8")
    return cache.resolve() / "node_modules" / ".bin"


def _npm_install(versions: dict[str, str], cache: Path) -> None:
    npm = find_program("npm")
    if npm is None:
        raise UserError("npm is needed to fetch the agents, and is not on PATH. Install Node.js 20 or newer.")
    # Some agents put their binary in place with an install script, which newer npm runs only if named.
    manifest = {"private": True, "dependencies": versions, "allowScripts": dict.fromkeys(versions, True)}
    cache.mkdir(parents=True, exist_ok=True)
    (cache / "package.json").write_text(json.dumps(manifest, indent=2), encoding="utf-8")
    command = [npm, "install", "--ignore-scripts=false", "--include=optional", "--no-audit", "--no-fund"]
    result = subprocess.run(
        startable(command), cwd=cache, capture_output=True, encoding="utf-8", errors="replace"
    )
    if result.returncode != 0:
        errors = (line for line in result.stderr.splitlines() if line.lower().startswith("npm err"))
        cause = next(errors, f"exit status {result.returncode}")
        raise UserError(f"Could not fetch the agents ({cause}). Run `npm install` in {cache} to see why.")
