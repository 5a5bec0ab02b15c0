"""Shell completion, through argcomplete."""

import os
from argparse import ArgumentParser

import argcomplete

from changeover.agents.registry import AGENT_NAMES
from changeover.cli.command import Argument, command
from changeover.cli.table import COMMAND_NAMES, command_named


@command(
    Argument("shell", choices=("bash", "zsh", "fish"), help="The shell that will load the script."),
    example='eval "$(changeover completion bash)"',
)
def completion(shell: str) -> None:
    """Print the script that completes commands, flags and model names."""
    if os.name == "nt":  # Git Bash cannot hand a Windows program the descriptor that argcomplete writes to.
        print("export ARGCOMPLETE_USE_TEMPFILES=1")
    print(argcomplete.shellcode(["changeover"], shell=shell))


def complete() -> None:
    """Answer that script's call, and exit. Only a command that the line names is loaded."""
    parser = ArgumentParser(prog="changeover")
    parser.add_argument("--version", action="store_true")
    subparsers, typed = parser.add_subparsers(), os.environ.get("COMP_LINE", "").split()[1:2]
    for name in COMMAND_NAMES:
        parents = [command_named(name).parser()] if name in typed else []
        subparser = subparsers.add_parser(name, parents=parents, add_help=False)
        if name in AGENT_NAMES:  # Under an alias, the agent's own arguments still complete as file names.
            subparser.add_argument("agent_args", nargs="*")
    argcomplete.autocomplete(parser, always_complete_options=False)
