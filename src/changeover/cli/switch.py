"""`switch` and `pickup`: moving the work by hand."""

import time
from typing import Any

import click

from changeover.cli.completion import model_names
from changeover.cli.options import launch_options
from changeover.cli.resuming import continue_here
from changeover.cli.starting import say, split_names
from changeover.core.errors import WrongCallError
from changeover.handoff.sessions import choose_session
from changeover.project.workspace import Workspace
from changeover.state.tasks import task_of
from changeover.supervisor.manual_switch import ask_to_switch, run_to_ask
from changeover.supervisor.pickup import model_to_switch_to, work_to_pick_up
from changeover.supervisor.start import Work


@click.command(epilog="Example: changeover switch codex")
@click.argument("name", required=False, shell_complete=model_names)
@click.option("--back", is_flag=True, help="Go back to the model that had the work before.")
@click.option("--fresh", is_flag=True, help="Start a new session, by default of the same model.")
@click.option("--force", is_flag=True, help="Do not wait for background work, and try even a spent model.")
@click.option("--run", "run_id", metavar="ID", help="Which run to ask, if this project has several.")
def switch(name: str | None, back: bool, fresh: bool, force: bool, run_id: str | None) -> int:
    """Ask this project's run to move to NAME, or to the next model.

    With no run, hand the latest session off and launch here.
    """
    if name and back:
        raise WrongCallError("Give either a model's name or --back, not both.")
    workspace = Workspace()
    name = None if name is None else workspace.model_named(name).name
    if run := run_to_ask(workspace, run_id):
        say(ask_to_switch(workspace, run, name, back=back, fresh=fresh, force=force))
        return 0
    session = choose_session(workspace)

    def find_work() -> Work:
        return Work(task=task_of(workspace.layout, session, time.time()))

    name = model_to_switch_to(task_of(workspace.layout, session, time.time()), name, back=back, fresh=fresh)
    return continue_here(workspace, find_work, name, away=True, fresh=fresh, force=force)


@click.command(epilog="Example: changeover pickup --to codex")
@click.option("--to", "name", metavar="NAME", shell_complete=model_names, help="The model to launch.")
@click.option("--chain", metavar="A,B", shell_complete=model_names, help="The models to use after it.")
@launch_options
def pickup(name: str | None, chain: str | None, **options: Any) -> int:
    """Launch a model on the latest handoff, which is built first if the session has moved on.

    After a crash, this also delivers a prompt that was on its way.
    """
    workspace = Workspace()
    name = None if name is None else workspace.model_named(name).name
    names = split_names(chain)
    return continue_here(workspace, lambda: work_to_pick_up(workspace), name, names=names, **options)
