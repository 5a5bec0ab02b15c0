"""Chooses what `pickup`, or `switch` with no live run, goes on with, and in which model."""

import os
import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from changeover.agents.engine.sessions import listed_once
from changeover.agents.registry import agent_named
from changeover.core.decisions import Decision
from changeover.core.errors import OutOfQuotaError, UserError
from changeover.core.models import Model
from changeover.core.policy import decide, picks_up_fresh
from changeover.core.tasks import Session, Task
from changeover.handoff.bundle import Bundle, latest_bundle
from changeover.handoff.sessions import (
    changed_at,
    choose_session,
    latest_session,
    named_by,
    root_of,
    stray_session,
    with_sessions_found,
)
from changeover.memory.denied_files import DeniedFiles
from changeover.project.usage import refresh_limits
from changeover.project.workspace import Workspace
from changeover.redaction.terminal_text import printable
from changeover.state.run import Run, live_runs, runs_everywhere
from changeover.state.tasks import load_task, move_task, save_task, short_id, task_of, task_with_session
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
from changeover.supervisor.stranded import (
    EXIT_SECONDS,
    Stranded,
    last_active_at,
    root_of_task,
    stranded_tasks,
)
from changeover.supervisor.takeover import require_unsupervised


@listed_once()
def work_to_pick_up(workspace: Workspace, confirm: Callable[[str], bool] | None = None) -> Work:
    """Return the work of the latest killed run, or else the worktree's latest work.

    If a run has that or has finished it, the latest stranded task comes first. If there is nothing, `confirm`
    asks the user about a session that may be from before a rename.
    """
    killed = killed_runs(workspace.layout)
    if work := _killed_work(workspace):
        return work
    latest = _latest_work(workspace)
    is_wanted = latest and latest.task and not _is_dealt_with(workspace, latest.task)
    # The user means the run that was killed. It is no reason to go on with what they did before it.
    was_empty = bool(killed) and _was_empty(killed[-1], latest)
    if (was_empty or not is_wanted) and (stranded := stranded_tasks(workspace)):
        return work_on(workspace, stranded[0].task)
    if was_empty:
        raise UserError("The killed run had no conversation yet. Name an earlier session with --session.")
    if latest is None and confirm and not live_runs(workspace.layout) and (stray := stray_session(workspace)):
        session, reason = stray
        if confirm(f"{printable(reason)} Is it this project's?"):
            home, task = task_named(workspace, session.id)
            if home.root == workspace.root:
                return work_on(workspace, task)
    return latest or Work(task=task_of(workspace.layout, choose_session(workspace), time.time()))


@listed_once()
def tasks_to_offer(workspace: Workspace) -> list[Stranded]:
    """List the stranded tasks, after the worktree's latest work if that is not dealt with."""
    stranded = stranded_tasks(workspace)
    latest = _latest_work(workspace) if stranded else None
    if not (latest and (task := latest.task) and task.sessions) or _is_dealt_with(workspace, task):
        return stranded
    session = task.sessions[-1]
    entry = next((each for each in stranded if session in each.task.sessions), None) or Stranded(
        id=session.id,
        label=session.id[:13],
        root=workspace.root,
        task=task,
        model=workspace.model_of(session).name,
        reason="your latest session",
        since=changed_at(session),
    )
    return [entry, *(each for each in stranded if each is not entry)]


def task_named(workspace: Workspace, start: str) -> tuple[Workspace, Task]:
    """Find a task by the start of its id, or of a session's, with the project in which it goes on.

    A task whose project is gone, as after a rename, comes to this one.
    """
    layout = workspace.layout
    for run in runs_everywhere(layout):  # A run can be killed before it has saved its task.
        is_named = start in (run.task_id, short_id(run.task_id))
        if is_named and not run.is_alive and not load_task(run.settings.layout, run.task_id):
            return workspace.at(run.settings.layout.root), Task(id=run.task_id)
    found = named_by(workspace, start)
    if isinstance(found, Session):
        if not (owner := task_with_session(layout.project_folders(), found)):
            root = root_of(found)
            workspace = workspace if root in (None, workspace.root) else Workspace(root)
            return workspace, task_of(workspace.layout, found, time.time())
        found = owner
    folder, task = found
    home = workspace.at(root_of_task(layout, folder, task))
    if os.path.isdir(home.root):
        return home, task
    if home.layout.project_folder != folder:
        raise UserError(f"The project and the sessions of the task {task.id} are gone, so it cannot go on.")
    require_unsupervised(home.layout, task)
    move_task(task, home.layout, layout)
    return workspace, task


def work_on(workspace: Workspace, task: Task) -> Work:
    """Return all that there is to go on with in this task, as it now stands."""
    for killed in reversed(killed_runs(workspace.layout)):
        if killed.task_id == task.id:
            return _taken_over(killed, *salvage(killed))
    if task.sessions:  # Another command may have taken it since it was chosen.
        task = task_of(workspace.layout, task.sessions[-1], time.time())
    if not task.legs:
        raise UserError("Another run has taken this task. `changeover status` shows it.")
    is_answered = task.sessions and reply_since(task.sessions[-1], last_active_at(task))
    return Work(task=task, held_prompt=None if is_answered else task.unanswered)


def model_to_switch_to(task: Task, name: str | None, *, back: bool, fresh: bool) -> str | None:
    """Return the model that the arguments of `switch` mean. None means the next in the chain."""
    current = task.legs[-1].model
    if back and not (name := task.model_before(current)):
        raise UserError(f"This work has been with {current} all along. Name the model to switch to.")
    return name or (current if fresh else None)


def brought_up_to_date(workspace: Workspace, work: Work) -> Work:
    """Fill in the last leg's model, read-only mode and band, which nobody recorded if no run watched it.

    Sessions that have moved since are found again.
    """
    work = replace(work, task=work.task and with_sessions_found(workspace, [work.task])[0])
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


@listed_once()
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
    problem = f"Not switched: {decision.reason}{decision.time_note(time.time())}."
    if wanted and decision.until:
        raise OutOfQuotaError(f"{problem} `changeover switch {wanted.name} --force` tries it anyway.")
    raise UserError(f"{problem} Name the model to switch to.")


def _killed_work(workspace: Workspace) -> Work | None:
    layout = workspace.layout
    runs, bundle = killed_runs(layout), latest_bundle(layout)
    unreadable = unreadable_runs(workspace.settings(workspace.models), bundle.task_id if bundle else "")
    for killed in reversed([*unreadable, *runs]):
        task, held_prompt = salvage(killed)
        if held_prompt or (killed in runs and is_unfinished(task, latest_session(workspace))):
            return _taken_over(killed, task, held_prompt)
        # It holds no prompt, and the user has moved on. Its task stays, and may be stranded.
        if killed in runs and task and task.legs and not _has_run(workspace, task):
            save_task(layout, task.with_last_leg(ended_at=last_active_at(task)))
        discard(killed)
    return None


def _taken_over(killed: Run, task: Task | None, held_prompt: str | None) -> Work:
    if not (held_prompt or (task and task.sessions)):
        raise UserError("The killed run had no conversation yet, so there is nothing to go on with.")
    return Work(task=task if task and task.sessions else None, held_prompt=held_prompt, killed=killed)


def _was_empty(killed: Run, latest: Work | None) -> bool:
    """Whether a run began a new task after the latest work, and was killed before anything was said."""
    task = load_task(killed.settings.layout, killed.task_id)
    if not (task and len(task.legs) == 1 and latest and latest.task and latest.task.sessions):
        return False
    built_at = latest.handoff.built_at if isinstance(latest.handoff, Bundle) else 0
    return task.legs[0].started_at > max(built_at, *map(changed_at, latest.task.sessions))


def _latest_work(workspace: Workspace) -> Work | None:
    """The latest handoff, unless a session has been worked in since."""
    bundle, session = latest_bundle(workspace.layout), latest_session(workspace)
    task = load_task(workspace.layout, bundle.task_id) if bundle else None
    if session is None and live_runs(workspace.layout):
        return None  # The run's session is not known yet, and an earlier handoff is not what is meant.
    if bundle and task and task.unanswered and not reply_since(session, bundle.built_at):
        return Work(task=task, held_prompt=task.unanswered)
    if bundle is None or task is None or changed_at(session) > bundle.built_at or _is_unwritten(session):
        return Work(task=task_of(workspace.layout, session, time.time())) if session else None
    # A stored handoff may hold a file that the user has denied since.
    is_outdated = bundle.has_moved_on or bool(DeniedFiles(workspace, task))
    return Work(task=task, handoff=None if is_outdated else bundle)


def _is_unwritten(session: Session | None) -> bool:
    return session is not None and not changed_at(session)


def _has_run(workspace: Workspace, task: Task) -> bool:
    return any(run.task_id == task.id for run in live_runs(workspace.layout))


def _is_dealt_with(workspace: Workspace, task: Task) -> bool:
    """Whether a run has the task, or saw it to its end and nothing has happened to it since."""
    leg, bundle = task.legs[-1], latest_bundle(workspace.layout)
    if leg.cause != "exit" or leg.ended_at is None or task.unanswered:
        return _has_run(workspace, task)
    is_handed_off = bundle and bundle.task_id == task.id and bundle.built_at > leg.ended_at
    return not is_handed_off and changed_at(leg.session) < leg.ended_at + EXIT_SECONDS
