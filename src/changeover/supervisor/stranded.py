"""Finds the stranded tasks: those that stopped before they were done, and that no run is working on."""

import os
import time
from collections.abc import Iterator

from msgspec import Struct

from changeover.agents.registry import agent_named
from changeover.core.tasks import Task
from changeover.core.windows import DAY
from changeover.handoff.recap import has_open_request
from changeover.handoff.sessions import (
    changed_at,
    is_refused,
    recent_sessions,
    root_of,
    without_helpers,
)
from changeover.project.workspace import Workspace
from changeover.state.layout import Layout, unique_name
from changeover.state.run import Run, all_runs, runs_everywhere
from changeover.state.tasks import load_tasks, short_id, task_files, task_of, task_with_session
from changeover.supervisor.recovery import KILLED, reply_since, work_left_by

# Long enough for a weekly limit to reset. An older task is still found by its id.
_OFFERED_SECONDS = 14 * DAY
# An agent still writes to its transcript as it exits.
EXIT_SECONDS = 2
_TASKS_CHECKED = 200
_SESSIONS_CHECKED = 20


class Stranded(Struct, frozen=True, kw_only=True):
    id: str
    """What `pickup --session` takes: the task's id, or the session's if no run has had it."""
    label: str
    """As much of the id as is shown."""
    root: str
    task: Task
    model: str | None
    reason: str
    since: float
    held_prompt: str | None = None


def stranded_tasks(workspace: Workspace, *, everywhere: bool = False) -> list[Stranded]:
    """List those of this project, or of all. The latest is first."""
    layout, since = workspace.layout, time.time() - _OFFERED_SECONDS
    runs = runs_everywhere(layout) if everywhere else all_runs(layout)
    live = [run for run in runs if run.is_alive]
    folders = layout.project_folders() if everywhere else [layout.project_folder]
    stored = load_tasks(task_files(folders, since)[:_TASKS_CHECKED])
    with_a_run = {run.task_id for run in runs}
    candidates = [
        *(_killed(run) for run in reversed(runs) if run not in live),
        *(_stopped(workspace, folder, task, since) for folder, task in stored if task.id not in with_a_run),
        *_refused_sessions(workspace, None if everywhere else workspace.root, since),
    ]
    # A task can be found in more than one way, and a run may have resumed one of its sessions.
    seen = {run.task_id for run in live} | {own.id for run in live if (own := run.reported_session())}
    found = []
    for each in filter(None, candidates):
        ids = {each.task.id, *(session.id for session in each.task.sessions)}
        if seen.isdisjoint(ids):
            found.append(each)
        seen |= ids
    return sorted(found, key=lambda each: each.since, reverse=True)


def root_of_task(layout: Layout, project_folder: str, task: Task) -> str:
    """Return the worktree whose state is in `project_folder`, which is named by a hash of its path.

    If nothing in the task tells, the result is that folder's name, which is no existing path.
    """
    name = os.path.basename(project_folder)
    if project_folder == layout.project_folder:
        return layout.root
    for folder in _folders_of(task):
        while folder != os.path.dirname(folder):
            if unique_name(folder) == name:
                return folder
            folder = os.path.dirname(folder)
    return os.path.join(project_folder, name.rpartition("-")[0])


def last_active_at(task: Task) -> float:
    leg = task.legs[-1]
    return leg.ended_at or changed_at(leg.session) or leg.started_at


def _folders_of(task: Task) -> Iterator[str]:
    yield from (leg.folder for leg in task.legs if leg.folder)
    for session in task.sessions:
        transcripts = agent_named(session.agent).transcripts
        if changed_at(session) and (folder := transcripts.working_folder(session)):
            yield folder


def _killed(run: Run) -> Stranded | None:
    task, held_prompt = work_left_by(run)
    task, root = task or Task(id=run.task_id), run.settings.layout.root
    if not (held_prompt or has_open_request(task, root)):
        return None
    since = last_active_at(task) if task.legs else os.path.getmtime(run.folder)
    return _stranded(task, root, run.current, KILLED, since, held_prompt)


def _stopped(workspace: Workspace, project_folder: str, task: Task, since: float) -> Stranded | None:
    """Judge a task by how its last run ended."""
    leg = task.legs[-1]
    if leg.ended_at is None or leg.ended_at < since or (leg.cause == "exit" and not task.unanswered):
        return None
    if any(reply_since(session, leg.ended_at + EXIT_SECONDS) for session in task.sessions):
        return None  # The user has gone on with it by hand.
    root = root_of_task(workspace.layout, project_folder, task)
    # Closing a terminal stops its run too, and most often all was done by then.
    if leg.cause == "failure" and not (task.unanswered or has_open_request(task, root)):
        return None
    return _stranded(task, root, leg.model, leg.reason or "its run ended", leg.ended_at, task.unanswered)


def _refused_sessions(workspace: Workspace, root: str | None, since: float) -> Iterator[Stranded]:
    """Find the sessions that end in a refusal, whether or not a run saw that."""
    sessions = recent_sessions(workspace, root, since, _SESSIONS_CHECKED)
    if not (refused := set(filter(is_refused, sessions))):
        return
    folders = workspace.layout.project_folders()
    for session in without_helpers(workspace, sessions):
        if session not in refused or not (its_root := root or root_of(session)):
            continue
        owner = task_with_session(folders, session)
        task = owner[1] if owner else task_of(workspace.layout, session, time.time())
        last = next((leg.session for leg in reversed(task.legs) if leg.session), session)
        if last.id == session.id:  # Otherwise the work has moved on to another session.
            model = workspace.model_of(session).name
            yield Stranded(
                id=session.id,
                label=short_id(task.id) if owner else session.id[:13],
                root=its_root,
                task=task,
                model=model,
                reason=f"{model} hit its usage limit",
                since=changed_at(session),
            )


def _stranded(
    task: Task, root: str, model: str | None, reason: str, since: float, held_prompt: str | None
) -> Stranded:
    return Stranded(
        id=task.id,
        label=short_id(task.id),
        root=root,
        task=task,
        model=model,
        reason=reason,
        since=since,
        held_prompt=held_prompt,
    )
