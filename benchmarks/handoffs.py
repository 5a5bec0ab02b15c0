"""A handoff of one session beside the peers', and how it grows with the session.

`python -m benchmarks` times generated sessions. This times real ones, repeated to size, beside the peers that
are on PATH:

    python -m benchmarks.handoffs FOLDER_OF_SESSIONS [--beside OTHER_CHANGEOVER]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.field import AGENTS, SIZES, Field
from benchmarks.repeated import SHAPES, repeat
from benchmarks.sessions import path_in, session_id
from benchmarks.timing import Call, cost_of, print_table, race
from changeover.agents.registry import agent_named

ROUNDS = 15
_CONFIG = "models:\n  primary: claude\n  secondary: codex\nthresholds:\n  warn: 75\n"
_OTHER_HOMES = (".gemini", ".grok", ".cursor", ".local/share/opencode")


def measure(field: Field) -> None:
    columns: dict[str, dict[str, str]] = {}
    for label, size_bytes in SIZES.items():
        cells = columns[label] = {}
        for agent, other in (AGENTS, AGENTS[::-1]):
            path, seed = field.session(agent, size_bytes)
            move = ["move", "--from", agent, "--to", other, "--session", session_id(seed), "--dry-run"]
            peers = {f"baton-agents, {agent}": Call([field.scripts / "baton-agents", *move])}
            if agent == "claude":
                peers["claude-handoff"] = Call([field.scripts / "chf", path, "-o", "-"])
            ours = field.changeover("handoff", "--from", agent, "--session", session_id(seed), "--print")
            starts = field.in_starts({f"Changeover, {agent}": ours, **peers}, ROUNDS)
            cells |= {name: f"{ratio:.1f}" for name, ratio in starts.items()}
            share = starts[f"Changeover, {agent}"] / min(starts[name] for name in peers)
            cells[f"Ours / the fastest peer's, {agent}"] = f"{share:.2f}"
    print_table("CPU, in interpreter starts", columns)


def measure_small(field: Field) -> None:
    """With no agent or session named, as a home fills with the things that a handoff must also read."""
    root, cells = field.home.root, {}
    field.session("claude", SIZES["100 KB"])
    for label, files in {
        "Claude Code and Codex": {},
        "And an AGENTS.md": {field.home.project / "AGENTS.md": "# Cart\n\nVAT is rounded down.\n"},
        "And a config file": {root / ".config/changeover/config.yaml": _CONFIG},
        "And every other agent": {root / folder / "seen": "" for folder in _OTHER_HOMES},
    }.items():
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        starts = field.in_starts({label: field.changeover("handoff", "--print")}, ROUNDS)
        cells[label] = f"{starts[label]:.1f}"
    print_table("A 100 KB handoff", {"CPU, in interpreter starts": cells})


def measure_growth(field: Field) -> None:
    columns = {}
    for agent in AGENTS:
        paths = [field.session(agent, size)[0] for size in (10**8, 10**9)]
        calls = [field.changeover("handoff", "--transcript", path, "--print") for path in paths]
        _, small, large = (cost_of(call, field.home.env, field.home.project) for call in (calls[0], *calls))
        columns[agent] = {
            "CPU at 1 GB / CPU at 100 MB": f"{large.cpu_seconds / small.cpu_seconds:.1f}",
            "Peak memory at 1 GB": f"{large.peak_megabytes:.0f} MB",
        }
        paths[1].unlink()
    print_table("Growth", columns)


def measure_real(source: Path, agent: str, options: argparse.Namespace) -> None:
    columns = {}
    for shape in options.shape or SHAPES:
        for label in options.size or SIZES:
            # A session of 100 KB has no room for a huge output.
            if shape != "huge outputs" or label != "100 KB":
                seconds = _race_on(source, agent, SIZES[label], shape, options)
                cells = columns[f"{shape}, {label}"] = {
                    name: f"{1000 * s:.0f}" for name, s in seconds.items()
                }
                if peers := [s for name, s in seconds.items() if name not in ("Changeover", "The other")]:
                    cells["Our speed / the fastest peer's"] = f"{min(peers) / seconds['Changeover']:.2f}"
    rows = dict.fromkeys(row for cells in columns.values() for row in cells)
    by_program = {row: {case: cells[row] for case, cells in columns.items()} for row in rows}
    print_table(f"CPU in ms, {agent}, {source.name}", by_program)


def _race_on(
    source: Path, agent: str, size: int, shape: str, options: argparse.Namespace
) -> dict[str, float]:
    """Time each program in a new home, whose project is a repository with one commit."""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name).resolve()
        project, env = home / "shop", {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        author = ("-c", "user.name=Dev", "-c", "user.email=dev@example.com")
        for git in (("init", project), ("-C", project, *author, "commit", "--allow-empty", "-m", "Begin")):
            subprocess.run(["git", *git], env=env, check=True, capture_output=True)
        path = path_in(home / f".{agent}", agent, str(project))
        repeat(source, path, size, shape, str(project), session_id(0))
        ours = ("handoff", "--from", agent, "--session", session_id(0), "--print")
        move = ("move", "--from", agent, "--to", AGENTS[agent == AGENTS[0]], "--session", session_id(0))
        programs = {
            "Changeover": (Path(sys.executable).with_name("changeover"), *ours),
            "The other": (options.beside, *ours),
            "baton-agents": (shutil.which("baton-agents"), *move, "--dry-run"),
            "claude-handoff": (agent == "claude" and shutil.which("chf"), path, "-o", "-"),
        }
        calls = {name: Call(argv) for name, argv in programs.items() if argv[0]}
        return race(calls, env, project, options.rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a handoff of real sessions, repeated to size.")
    parser.add_argument("folder", type=Path, help="each agent's largest session is taken; or name one file")
    parser.add_argument(
        "--beside", type=os.path.abspath, help="another `changeover` to time, such as a release"
    )
    parser.add_argument("--size", action="append", choices=SIZES)
    parser.add_argument("--shape", action="append", choices=SHAPES)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    paths = [options.folder] if options.folder.is_file() else options.folder.rglob("*.jsonl")
    largest_first = sorted((p for p in paths if "subagents" not in p.parts), key=lambda p: -p.stat().st_size)
    for agent in AGENTS:
        is_its_own = agent_named(agent).transcripts.session_at
        if source := next((path for path in largest_first if is_its_own(str(path))), None):
            measure_real(source, agent, options)


if __name__ == "__main__":
    main()
