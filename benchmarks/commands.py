"""Every everyday command and MCP tool, in a home that has little in it and in ones that have a lot."""

import asyncio
import os
import sys
import time
from collections.abc import Callable

import psutil

from benchmarks.field import AGENTS, Field
from benchmarks.sessions import path_in, write_session
from benchmarks.timing import Call, print_table, race

ROUNDS = 3
TOOL_CALLS = 10
OLD_SESSIONS = 10_000
COMMANDS = (
    "--version",
    "gauge",
    "usage",
    "status",
    "status --all",
    "history",
    "history --json",
    "handoff",
    "summary",
    "note --next Test.",
    "recall VAT",
    "config --show",
    "init --dry-run",
    "run --chain claude,codex --headless Hello.",
    "pickup --chain claude,codex --headless",
    "claude -c -p Hello.",
)
# With no run to ask, `switch` only looks for one and refuses.
TOOLS = {"recall": {"query": "VAT"}, "note": {"next": "Test."}, "status": {}, "handoff": {}, "switch": {}}


def measure(field: Field) -> None:
    _stand_in_for_agents(field)
    calls = {f"`{command}`": field.changeover(*command.split()) for command in COMMANDS}
    steps: dict[str, Callable[[], object]] = {
        "A 100 KB session": lambda: field.session("claude", 100_000),
        "A 10 MB session": lambda: field.session("claude", 10_000_000),
        f"And {OLD_SESSIONS:,} of other projects": lambda: _add_old_sessions(field, are_here=False),
        f"Or {OLD_SESSIONS:,} of this one": lambda: _add_old_sessions(field, are_here=True),
    }
    columns = {}
    for label, add in steps.items():
        add()
        starts = field.in_starts(calls, ROUNDS) | asyncio.run(_tools_in_starts(field))
        columns[label] = {name: f"{ratio:.1f}" for name, ratio in starts.items()}
    print_table("CPU, in interpreter starts", columns)


def _stand_in_for_agents(field: Field) -> None:
    """Programs that exit at once, so that the time is all ours."""
    folder = field.home.root / "bin"
    folder.mkdir()
    for agent in AGENTS:
        (folder / agent).symlink_to("/usr/bin/true")
    field.home.env["PATH"] = os.pathsep.join([str(folder), field.home.env["PATH"]])


def _add_old_sessions(field: Field, *, are_here: bool) -> None:
    """Write them in this project or in others, in place of any that were written before."""
    yesterday = time.time() - 86_400
    for seed in range(OLD_SESSIONS):
        agent, other = AGENTS[seed % 2], str(field.home.root / f"project-{seed % 200}")
        home, folder = field.home.root / f".{agent}", str(field.home.project) if are_here else other
        path_in(home, agent, other, seed).unlink(missing_ok=True)
        path = path_in(home, agent, folder, seed)
        with write_session(agent, path, folder, seed) as old:
            old.prompt("An old task.")
            old.reply("Done.")
        os.utime(path, (yesterday - seed, yesterday - seed))


async def _tools_in_starts(field: Field) -> dict[str, float]:
    """Each call's cost to a server that is already running."""
    # Not at the top: a child's peak memory is never below its parent's, and `growth` reads that.
    from mcp import Client, StdioServerParameters

    env, project = field.home.env, field.home.project
    bare = race({"": Call([field.scripts / "python", "-c", "pass"])}, env, project, TOOL_CALLS)[""]
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "changeover", "mcp"], env=env, cwd=project
    )
    starts = {}
    async with Client(command) as client:
        (server,) = psutil.Process().children()
        for tool, arguments in TOOLS.items():
            before = sum(server.cpu_times()[:4])
            for _ in range(TOOL_CALLS):
                result = await client.call_tool(tool, arguments)
                if result.is_error and tool != "switch":
                    raise SystemExit(f"The tool `{tool}` failed: {result.content}")
            starts[f"MCP `{tool}`"] = (sum(server.cpu_times()[:4]) - before) / TOOL_CALLS / bare
    return starts
