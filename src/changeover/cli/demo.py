"""`demo`."""

import shutil
from pathlib import Path

import click

from changeover.core.errors import UserError
from changeover.demo.clis import install
from changeover.demo.demo import AGENTS, missing_agents, show_recorded_handoff, show_switch_and_return
from changeover.state.layout import cache_folder


@click.command(epilog="Example: changeover demo --fetch")
@click.option(
    "--fetch", is_flag=True, help="Install the tested Claude Code and Codex into our cache, with npm."
)
def demo(fetch: bool) -> None:
    """Watch a real switch and return. It needs no account, and touches none of your settings."""
    if shutil.which("git") is None:
        raise UserError("The demo makes a small git repository, and git is not on PATH. Install it first.")
    cache = Path(cache_folder(), "clis")
    if fetch:
        click.echo(f"Fetching the agents into {cache}, unless they are there.", err=True)
        show_switch_and_return(install(AGENTS, cache), click.echo)
    elif missing_agents():
        show_recorded_handoff(click.echo)
    else:
        show_switch_and_return(None, click.echo)
