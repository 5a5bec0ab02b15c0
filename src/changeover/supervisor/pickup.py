"""Chooses what `pickup`, or `switch` with no live run, goes on with, and in which model."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from changeover.agents.registry import agent_named
from changeover.core import wording
from changeover.core.decisions import Decision
from changeover.core.errors import OutOfQuotaError, UserError
from changeover.core.models import Model
from changeover.core.policy import decide, picks_up_fresh
from changeover.core.tasks import Task
from changeover.handoff.bundle import latest_bundle
from changeover.handoff.sessions import choose_session, latest_session
from changeover.memory.denied_files import DeniedFiles
from changeover.project.usage import refresh_limits
from changeover.project.workspace import Workspace
from changeover.state.tasks import load_task, task_of
from changeover.supervisor.opening import opening_decision, situation_now
from changeover.supervisor.recovery import (
    discard,
    is_unfinished,
    killed_runs,
    reply_since,
    salvage,
    unreadable_runs,
)
from changeover.supervisor.start import Work


def work_to_pick_up(workspace: Workspace) -> Work:
    """Return the work of the latest killed run, or else the worktree's latest work."""
    return _killed_work(workspace) or _latest_work(workspace)


def model_to_switch_to(task: Task, name: str | None, *, back: bool, fresh: bool) -> str | None:
    """Return the model that the arguments of `switch` mean. None means the next in the chain."""
    current = task.legs[-1].model
    if back and not (name := task.model_before(current)):
        raise UserError(f"This work has been with {current} all along. Name the model to switch to.")
    return name or (current if fresh else None)


def brought_up_to_date(workspace: Workspace, work: Work) -> Work:
    """Fill in the last leg's model, read-only mode and band, which nobody recorded if no run watched it."""
    if work.task is None or (leg := work.task.legs[-1]).session is None:
        return work
    agent = agent_named(leg.session.agent)
    read_only = agent.launcher.was_read_only(leg.session)
    model = workspace.model_of(leg.session).name if leg.model == leg.session.agent else leg.model
    band = agent.live.observe(leg.session).gauge.band(workspace.settings([]).bands)
    task = work.task.with_last_leg(
        model=model, read_only=leg.read_only or read_only, band=band.name if band else leg.band
    )
    return replace(work, task=task)


def first_decision(
    workspace: Workspace,
    chain: Sequence[Model],
    work: Work,
    wanted: Model | None,
    *,
    away: bool,
    fresh: bool,
    force: bool,
) -> Decision:
    """Start at `wanted`; or else `away` from the work's last model; or else at the first usable one."""
    last = work.task.legs[-1].model if work.task else None
    if wanted or away:
        decision = _users_switch(workspace, chain, wanted, last, force=force)
    else:
        decision = opening_decision(workspace, chain)
    return replace(decision, fresh=fresh or picks_up_fresh(decision, last, was_killed=bool(work.killed)))


def _users_switch(
    workspace: Workspace, chain: Sequence[Model], wanted: Model | None, last: str | None, *, force: bool
) -> Decision:
    for model in [wanted] if wanted else chain:
        refresh_limits(workspace, model)
    situation = replace(situation_now(workspace, chain), moment="request", force=force)
    situation = replace(situation, wanted=wanted.name) if wanted else replace(situation, current=last)
    decision = decide(situation, workspace.rules, time.time())
    if decision.action == "switch":
        return decision
    problem = f"Not switched: {decision.reason}{wording.reset_note(decision.until, time.time())}."
    if wanted and decision.until:
        raise OutOfQuotaError(f"{problem} `changeover switch {wanted.name} --force` tries it anyway.")
    raise UserError(f"{problem} Name the model to switch to.")


def _killed_work(workspace: Workspace) -> Work | None:
    runs, bundle = killed_runs(workspace.layout), latest_bundle(workspace.layout)
    unreadable = unreadable_runs(workspace.settings(workspace.models), bundle.task_id if bundle else "")
    for killed in reversed([*unreadable, *runs]):
        task, held_prompt = salvage(killed)
        if held_prompt:
            return Work(task=task if task and task.sessions else None, held_prompt=held_prompt, killed=killed)
        if killed in runs and is_unfinished(task, latest_session(workspace)):
            return Work(task=task, killed=killed)
        discard(killed)  # it holds nothing, and the user has moved on
    return None


def _latest_work(workspace: Workspace) -> Work:
    """The latest handoff, unless a session has been worked in since."""
    bundle, session = latest_bundle(workspace.layout), latest_session(workspace)
    changed_at = session and agent_named(session.agent).transcripts.modified_at(session)
    task = load_task(workspace.layout, bundle.task_id) if bundle else None
    if bundle and task and task.unanswered and not reply_since(session, bundle.built_at):
        return Work(task=task, held_prompt=task.unanswered)
    if bundle is None or task is None or (changed_at or 0) > bundle.built_at:
        return Work(task=task_of(workspace.layout, session or choose_session(workspace), time.time()))
    # A stored handoff may hold a file that the user has denied since.
    is_outdated = bundle.has_moved_on or bool(DeniedFiles(workspace, task))
    return Work(task=task, handoff=None if is_outdated else bundle)
