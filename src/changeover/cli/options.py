"""The options that several commands share."""

from argparse import ArgumentTypeError, BooleanOptionalAction

from changeover.agents.registry import AGENT_NAMES
from changeover.cli.command import Argument, flag
from changeover.core.errors import UserError


def model_names(prefix: str, **_: object) -> list[str]:
    """Complete the last name of a list such as `claude,co`."""
    from changeover.project.workspace import Workspace  # A call such as `claude mcp` does without it.

    try:
        configured = [model.name for model in Workspace().models if model.enabled]
    except UserError:
        configured = []
    *before, last = prefix.split(",")
    names = (name for name in dict.fromkeys([*configured, *AGENT_NAMES]) if name not in before)
    return [",".join([*before, name]) for name in names if name.startswith(last)]


def count(given: str, highest: int | None = None) -> int:
    """Read an option's value as a whole number from 1 up."""
    number = int(given) if given.strip().isdecimal() else 0
    if number < 1:
        raise ArgumentTypeError(f"`{given}` is not a whole number above 0")
    if highest is not None and number > highest:
        raise ArgumentTypeError(f"{number} is more than {highest}")
    return number


JSON_OPTION = flag("--json", dest="as_json", help="Print JSON.")
CHAIN_OPTION = Argument(
    "--chain", metavar="A,B", completer=model_names, help="The models to use, in order of preference."
)
LAUNCH_OPTIONS = (
    flag("--headless", help="No interface: print the answer and exit."),
    Argument(
        "--permissions",
        type=str.lower,
        choices=("read-only", "edit", "full"),
        help="What every agent may do. Without it, each keeps your own settings for it.",
    ),
    Argument(
        "--wait",
        action=BooleanOptionalAction,
        help="When every model is spent, sleep until one resets, or do not go on by itself. "
        "With neither, a terminal goes on at the reset unless you press a key, and headless exits 75.",
    ),
)
