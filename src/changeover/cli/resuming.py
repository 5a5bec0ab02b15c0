"""Going on, in this terminal, with work that no run is supervising."""

import os
import time
from collections.abc import Sequence
from typing import Any

from changeover.agents.registry import agent_named, autoresumers
from changeover.agents.shared.processes import end_processes
from changeover.cli.sandbox import is_inside_agent
from changeover.cli.starting import choose_chain, has_terminal, opening_move, say, situation_now
from changeover.errors import OutOfQuotaError, UserError
from changeover.handoff.bundle import Bundle
from changeover.models import Model
from changeover.policy import Decision, decide
from changeover.readings import wording
from changeover.record import Record
from changeover.runs.run import Run, live_runs
from changeover.supervisor.real_stage import Options
from changeover.supervisor.start import run_task
from changeover.tasks import Session, Task
from changeover.usage import refresh_limits
from changeover.workspace import Workspace


class Work(Record):
    task: Task | None
    request: str | None = None
    """A prompt that no model has replied to."""
    bundle: Bundle | None = None
    """The task's stored handoff, if it is up to date."""
    killed: Run | None = None
    """The run that was doing it."""


def continue_here(
    workspace: Workspace,
    work: Work,
    name: str | None = None,
    *,
    names: Sequence[str] = (),
    away: bool = False,
    fresh: bool = False,
    force: bool = False,
    **options: Any,
) -> int:
    """Supervise `work` at the model `name`; or else `away` from its last model, or at the first usable."""
    task = work.task and _as_it_stands(workspace, work.task)
    if task and any(run.task_id == task.id for run in live_runs(workspace.layout)):
        raise UserError("A run is still working on this task. `changeover switch` moves it on.")
    if not has_terminal() and (is_inside_agent() or "CHANGEOVER_RELAYED" in os.environ):
        raise UserError("An agent cannot launch its successor. Leave it, then run `changeover pickup`.")
    last = task.legs[-1].model if task else None
    first = workspace.model_named(name) if name else None
    if not names and work.killed:
        names = [model.name for model in work.killed.settings.chain]
    elif not names and first and not workspace.models:
        names = [first.name]
    chain = choose_chain(workspace, names, first=first)
    if first or away:
        move = _requested_move(workspace, chain, first, last, force=force)
    else:
        move = opening_move(workspace, chain)
    # Going on in the same model means a new session, except where a crash cut the old one short.
    move = move.replace(fresh=fresh or (move.target == last and not work.killed))
    options["headless"] = options.get("headless") or not has_terminal()
    if task and task.sessions and move.action == "switch":
        _close_if_waiting(task.sessions[-1])
    return run_task(
        workspace,
        chain,
        move,
        Options(**options),
        request=work.request,
        task=task,
        handoff=work.bundle,
        successor_to=work.killed,
    )


def _close_if_waiting(session: Session) -> None:
    """A refused agent that went on after its reset would edit the same files as its successor."""
    for agent, autoresume in autoresumers():
        is_refused = agent.name == session.agent and agent.live.observe(session).reading.refusal
        if is_refused and (process := autoresume.idle_process(session)):
            end_processes([process])
            say(f"closed {agent.title}, which would have taken the task up again after its reset.")


def _as_it_stands(workspace: Workspace, task: Task) -> Task:
    """A session that no run watched has not said which model it is, or whether it was read-only."""
    leg = task.legs[-1]
    if leg.session is None:
        return task
    read_only = agent_named(leg.session.agent).launcher.was_read_only(leg.session)
    model = workspace.model_of(leg.session).name if leg.model == leg.session.agent else leg.model
    return task.with_last_leg(model=model, read_only=leg.read_only or read_only)


def _requested_move(
    workspace: Workspace, chain: Sequence[Model], wanted: Model | None, last: str | None, *, force: bool
) -> Decision:
    for model in [wanted] if wanted else chain:
        refresh_limits(workspace, model)
    situation = situation_now(workspace, chain).replace(moment="request", force=force)
    situation = situation.replace(wanted=wanted.name) if wanted else situation.replace(current=last)
    move = decide(situation, workspace.rules, time.time())
    if move.action == "switch":
        return move
    problem = f"Not switched: {move.reason}{wording.reset_note(move.until, time.time())}."
    if wanted and move.until:
        raise OutOfQuotaError(f"{problem} `changeover switch {wanted.name} --force` tries it anyway.")
    raise UserError(f"{problem} Name the model to switch to.")
