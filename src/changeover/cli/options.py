"""The options of the commands that launch an agent."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from changeover.cli.completion import model_names

Command = TypeVar("Command", bound=Callable[..., Any])

chain_option = click.option(
    "--chain", metavar="A,B", shell_complete=model_names, help="The models to use, in order of preference."
)


def launch_options(command: Command) -> Command:
    options = (
        click.option("--headless", is_flag=True, help="No interface: print the answer and exit."),
        click.option(
            "--permissions",
            type=click.Choice(["read-only", "edit", "full"], case_sensitive=False),
            help="What every agent may do. Without it, each keeps your own settings for it.",
        ),
        click.option(
            "--wait/--no-wait",
            default=None,
            help="When every model is spent, sleep until one resets, or do not go on by itself. "
            "With neither, a terminal goes on at the reset unless you press a key, and headless exits 75.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command
