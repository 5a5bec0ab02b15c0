"""A handoff of one session beside the peers', and how it grows with the session."""

from benchmarks.field import AGENTS, SIZES, Field
from benchmarks.sessions import session_id
from benchmarks.timing import Call, cost_of, print_table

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
