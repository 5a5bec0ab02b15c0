"""Every everyday command, in a home that has little in it and in one that has a lot."""

from benchmarks.field import AGENTS, Field
from benchmarks.sessions import path_in, write_session
from benchmarks.timing import print_table

ROUNDS = 5
OLD_SESSIONS = 10_000
COMMANDS = (
    "--version",
    "gauge",
    "usage",
    "status",
    "history",
    "handoff",
    "summary",
    "note --next Test.",
    "recall VAT",
    "config --show",
    "init --dry-run",
)


def measure(field: Field) -> None:
    calls = {f"`{command}`": field.changeover(*command.split()) for command in COMMANDS}
    columns = {}
    for label, old_sessions, size_bytes in (
        ("A 100 KB session", 0, 100_000),
        ("A 10 MB session", 0, 10_000_000),
        (f"The same among {OLD_SESSIONS:,} of other projects", OLD_SESSIONS, 10_000_000),
    ):
        for seed in range(old_sessions):
            agent, folder = AGENTS[seed % 2], str(field.home.root / f"project-{seed % 200}")
            with write_session(
                agent, path_in(field.home.root / f".{agent}", agent, folder, seed), folder, seed
            ) as old:
                old.prompt("An old task.")
                old.reply("Done.")
        field.session("claude", size_bytes)
        columns[label] = {name: f"{ratio:.0f}" for name, ratio in field.in_starts(calls, ROUNDS).items()}
    print_table("CPU, in interpreter starts", columns)
