"""Sends the user's own switch to a live run, from the command line or from an MCP tool."""

import os
import time

from changeover.core import wording
from changeover.core.errors import UserError, WrongCallError
from changeover.project.chain import find_executable
from changeover.project.workspace import Workspace
from changeover.state.proposals import Proposal, propose
from changeover.state.run import Run, enclosing_run, live_runs


def run_to_ask(workspace: Workspace, run_id: str | None = None) -> Run | None:
    """The run that this process is inside, or else this project's only one."""
    if run_id is None and (own := enclosing_run()):
        return own
    runs = {os.path.basename(run.folder): run for run in live_runs(workspace.layout)}
    matching = [run for name, run in runs.items() if run_id is None or name.endswith(run_id)]
    if len(matching) == 1 or not (runs or run_id):
        return next(iter(matching), None)
    listed = ", ".join(f"{name.rpartition('-')[2]} ({run.current})" for name, run in runs.items()) or "none"
    raise WrongCallError(f"This project's runs are: {listed}. Say which one with --run ID.")


def ask_to_switch(
    workspace: Workspace,
    run: Run,
    name: str | None = None,
    *,
    back: bool = False,
    fresh: bool = False,
    force: bool = False,
) -> str:
    """Return a line that says where the work is going, or raise with why it is not."""
    model = workspace.model_named(name) if name else None
    if model and not (model.enabled and find_executable(model)):
        raise UserError(f"`{model.name}` is disabled or not installed. `changeover doctor` says which.")
    proposal = Proposal(
        moment="request",
        model=model and model.without_secrets(),
        back=back,
        fresh=fresh,
        force=force,
        from_agent=run == enclosing_run(),
    )
    verdict = propose(run, proposal)
    if verdict and verdict.action == "switch":
        return f"switching to {'a fresh session of ' if verdict.fresh else ''}{verdict.target}."
    if verdict is None:
        raise UserError("The run ended before it could answer. `changeover pickup` carries on.")
    reason = verdict.reason + wording.reset_note(verdict.until, time.time())
    hint = "Add --force to switch anyway." if verdict.delayed or verdict.until else "See `changeover status`."
    raise UserError(f"Not switched: {reason}. {hint}")
