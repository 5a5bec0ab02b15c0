"""`answer`: the user's reply to the question that `mode: ask` puts."""

import time

import click

from changeover.handoff.build import build_handoff
from changeover.handoff.bundle import write_bundle
from changeover.handoff.sessions import choose_session
from changeover.policy import WAIVED
from changeover.runs.run import enclosing_run
from changeover.switching import ask_to_switch, run_to_ask
from changeover.tasks import save_task, task_of
from changeover.workspace import Workspace


@click.command(epilog="Example: changeover answer continue")
@click.argument("choice", type=click.Choice(["continue", "handoff"], case_sensitive=False))
def answer(choice: str) -> None:
    """In `mode: ask`: go on past the threshold until the window resets, or hand the work off."""
    workspace, now = Workspace(), time.time()
    run = enclosing_run() or run_to_ask(workspace)
    if choice == "handoff" and run:
        click.echo(ask_to_switch(workspace, run, force=True).capitalize())
    elif choice == "handoff":
        task = task_of(workspace.layout, choose_session(workspace), now)
        write_bundle(workspace.layout, build_handoff(workspace, task, reason="the user chose to hand off"))
        save_task(workspace.layout, task)
        click.echo(
            "The handoff is written. Stop here: the user leaves this agent and runs `changeover pickup`."
        )
    else:
        model = (run and run.model) or workspace.model_of(choose_session(workspace))
        full = workspace.settings([]).standing(model, now).at_or_over(workspace.rules.switch_percent, now)
        workspace.ledger.mark(model.account, [window.name for window in full], WAIVED)
        click.echo(f"Going on with {model.name}. You will not be asked again until this limit has reset.")
