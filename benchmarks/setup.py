"""What carrying a large set-up adds to a switch: `uv run python -m benchmarks setup`. No agent is started."""

import json
import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.timing import print_table
from changeover.agents.engine.launching import Launch, remove_launch_files
from changeover.core.tasks import Task
from changeover.handoff.setup.carrying import Carrying
from changeover.project.workspace import Workspace
from changeover.state.layout import RunLayout

SKILLS, SERVERS, INSTRUCTION_BYTES, ROUNDS = 200, 20, 200_000, 7
PROSE = "\n".join(path.read_text("utf-8") for path in sorted(Path(__file__).parents[1].glob("docs/**/*.md")))


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def set_up(home: Path, agent: str, edition: int) -> None:
    """Each edition has other text, so that nothing of an earlier round is remembered."""
    text = f"Edition {edition} for {agent}.\n{PROSE * 3}"[:INSTRUCTION_BYTES]
    write(home / {"claude": ".claude/CLAUDE.md", "codex": ".codex/AGENTS.md"}[agent], text)
    for number in range(SKILLS):
        about = " ".join(PROSE[number * 200 :][:200].split())
        skill = f"---\nname: skill-{number}\ndescription: {agent} {edition} {about}\n---\n{PROSE[:4000]}"
        write(home / f".{agent}/skills/skill-{number}/SKILL.md", skill)
    names = [f"server-{number}" for number in range(SERVERS)]
    if agent == "claude":
        write(
            home / ".claude.json", json.dumps({"mcpServers": {name: {"command": "true"} for name in names}})
        )
    else:
        write(home / ".codex/config.toml", "".join(f'[mcp_servers.{n}]\ncommand = "true"\n' for n in names))


def seconds_to_carry(source: str, target: str, edition: int, *, is_prepared: bool) -> float:
    with tempfile.TemporaryDirectory() as name, patch.dict(os.environ, {"HOME": name}, clear=True):
        home = Path(name).resolve()
        set_up(home, source, edition)
        write(home / "shop/.git/HEAD", "ref: refs/heads/main\n")
        workspace, task = Workspace(str(home / "shop")), Task(id="1")
        carrying = Carrying(workspace, workspace.model_named(source), ())
        launch = Launch(
            model=workspace.model_named(target),
            executable=target,
            folder=workspace.folder,
            env=os.environ,
            files=RunLayout(folder=str(home / "run")),
            headless=True,
            handoff="The handoff.",
        )
        if is_prepared:
            carrying.prepare(task, workspace.folder)
        started = time.process_time()
        equipped = carrying.equip(launch, task, print)
        remove_launch_files(launch.files)
        assert equipped.args
        return time.process_time() - started


def measure() -> None:
    """The least CPU time of several rounds. Under `run`, the text is redacted while the first agent works."""
    columns: dict[str, dict[str, str]] = {"A switch under `run`": {}, "`pickup`": {}}
    for column, is_prepared in zip(columns.values(), (True, False), strict=True):
        for source, target in (("claude", "codex"), ("codex", "claude")):
            editions = range(ROUNDS) if is_prepared else range(ROUNDS, 2 * ROUNDS)
            least = min(seconds_to_carry(source, target, each, is_prepared=is_prepared) for each in editions)
            column[f"{source} to {target}"] = f"{least * 1000:.0f} ms"
    print_table("Move", columns)
