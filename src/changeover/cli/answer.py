"""`answer`: the user's reply to the question that `mode: ask` puts."""

import time

from changeover.agents.engine.hook_events import OUR_MARK
from changeover.cli.command import Argument, command
from changeover.core.decisions import WAIVED
from changeover.core.models import Model
from changeover.core.policy import windows_to_waive
from changeover.handoff.bundle import hand_off
from changeover.handoff.sessions import choose_session
from changeover.project.workspace import Workspace
from changeover.supervisor.manual_switch import ask_to_switch, run_to_ask


@command(
    Argument("choice", type=str.lower, choices=("continue", "handoff"), help="The user's answer."),
    example="changeover answer continue",
)
def answer(choice: str) -> None:
    """In `mode: ask`: go on past the threshold until the window resets, or hand the work off."""
    workspace = Workspace()
    run = run_to_ask(workspace)
    if choice == "continue":
        outcome = _go_on(workspace, (run and run.model) or workspace.model_of(choose_session(workspace)))
    elif run:
        outcome = ask_to_switch(workspace, run, force=True).capitalize()
    else:
        hand_off(workspace, choose_session(workspace), "the user chose to hand off")
        outcome = (
            "The handoff is written. Stop here: the user leaves this agent and runs `changeover pickup`."
        )
    print(f"{OUR_MARK} {outcome}")  # by the mark, the next hook knows that the answer reached us


def _go_on(workspace: Workspace, model: Model) -> str:
    now = time.time()
    standing = workspace.settings([]).standing(model, now)
    workspace.ledger.mark(model.account, windows_to_waive(standing, workspace.rules, now), WAIVED)
    return f"Going on with {model.name}. You will not be asked again until this limit has reset."
