"""`demo`."""

import shutil
import sys
from pathlib import Path

from changeover.cli.command import command, flag
from changeover.core.errors import UserError
from changeover.demo.clis import install
from changeover.demo.demo import AGENTS, missing_agents, show_recorded_handoff, show_switch_and_return
from changeover.state.layout import cache_folder


@command(
    flag("--fetch", help="Install the tested Claude Code and Codex into our cache, with npm."),
    example="changeover demo --fetch",
)
def demo(fetch: bool) -> None:
    """Watch a real switch and return. It needs no account, and touches none of your settings."""
    if shutil.which("git") is None:
        raise UserError("The demo makes a small git repository, and git is not on PATH. Install it first.")
    cache = Path(cache_folder(), "clis")
    if fetch:
        print(f"Fetching the agents into {cache}, unless they are there.", file=sys.stderr)
        show_switch_and_return(install(AGENTS, cache), print)
    elif missing_agents():
        show_recorded_handoff(print)
    else:
        show_switch_and_return(None, print)
