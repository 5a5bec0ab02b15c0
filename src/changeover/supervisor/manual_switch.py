"""Sends the user's own switch to a live run, from the command line or from an MCP tool."""

import os
import time

from changeover.core.errors import UserError, WrongCallError
from changeover.project.chain import find_executable
from changeover.project.workspace import Workspace
from changeover.state.proposals import Proposal, propose
from changeover.state.run import Run, enclosing_run, live_runs, runs_everywhere
from changeover.state.tasks import is_named_by, short_id


def run_to_ask(workspace: Workspace, run_id: str | None = None) -> Run | None:
    """The run with this id, in any project. With none, the run around us, or this project's only one."""
    if run_id is None:
        if own := enclosing_run():
            return own
        runs = live_runs(workspace.layout)
        if len(runs) > 1:
            raise WrongCallError(f"This project's runs are: {_listed(runs)}. Say which one with --run ID.")
        return runs[0] if runs else None
    runs, start = [run for run in runs_everywhere(workspace.layout) if run.is_alive], run_id.strip()
    matching = [run for run in runs if start and (is_named_by(run.id, start) or run.id.endswith(start))]
    if len(matching) == 1:
        return matching[0]
    if matching:
        raise WrongCallError(f"`{start}` is ambiguous: it fits {_listed(matching)}. Give more of the id.")
    raise WrongCallError(f"No run has the id `{start}`. The runs are: {_listed(runs) or 'none'}.")


def _listed(runs: list[Run]) -> str:
    return ", ".join(
        f"{short_id(run.id)} ({run.current} in {os.path.basename(run.settings.layout.root)})" for run in runs
    )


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
    reason = verdict.reason + verdict.time_note(time.time())
    hint = "Add --force to switch anyway." if verdict.delayed or verdict.until else "See `changeover status`."
    raise UserError(f"Not switched: {reason}. {hint}")
