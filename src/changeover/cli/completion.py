"""Shell completion."""

import click
from click.shell_completion import get_completion_class

from changeover.agents.registry import AGENT_NAMES
from changeover.core.errors import UserError


@click.command(epilog='Example: eval "$(changeover completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, flags and model names in SHELL."""
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "changeover", "_CHANGEOVER_COMPLETE").source())


def model_names(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    """Completes the last name of a list such as `claude,co`."""
    from changeover.project.workspace import Workspace

    try:
        configured = [model.name for model in Workspace().models if model.enabled]
    except UserError:
        configured = []
    *before, last = typed.split(",")
    names = (name for name in dict.fromkeys([*configured, *AGENT_NAMES]) if name not in before)
    return [",".join([*before, name]) for name in names if name.startswith(last)]
