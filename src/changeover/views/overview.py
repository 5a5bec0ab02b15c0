"""Reports every live run and every stranded task on this machine."""

import time
from collections.abc import Sequence

from msgspec import Struct

from changeover.core.errors import UserError
from changeover.core.tasks import Task
from changeover.handoff.recap import title_of
from changeover.handoff.sessions import changed_at
from changeover.project.workspace import Workspace
from changeover.state.run import Run, runs_everywhere
from changeover.state.tasks import load_task, short_id
from changeover.supervisor.stranded import Stranded, stranded_tasks
from changeover.system.files import read_text
from changeover.views.context import context_report


class TaskReport(Struct, frozen=True, kw_only=True):
    id: str
    """For a run, what `switch --run` takes. For a stranded task, what `pickup --session` takes."""
    label: str
    """A shorter form, which they take too."""
    project: str
    task: str | None
    """The first request."""
    latest_request: str | None
    """None while there has been only the first."""
    model: str | None
    band: str | None = None
    since: float | None
    """When a run's agent last wrote, or when the task was stranded."""
    reason: str | None = None
    """Why it is stranded."""
    waiting_for: str | None = None
    waiting_until: float | None = None
    resets_at: float | None = None
    """When the model of a stranded task has quota again."""


class Overview(Struct, frozen=True):
    """What `status --all --json` prints."""

    at: float
    runs: Sequence[TaskReport]
    stranded: Sequence[TaskReport]


def overview(workspace: Workspace) -> Overview:
    runs = [run for run in runs_everywhere(workspace.layout) if run.is_alive]
    stranded = stranded_tasks(workspace, everywhere=True)
    roots = {run.settings.layout.root for run in runs} | {each.root for each in stranded}
    projects = {root: workspace.at(root) for root in roots}
    return Overview(
        at=time.time(),
        runs=[_run_report(projects[run.settings.layout.root], run) for run in runs],
        stranded=[stranded_report(projects[each.root], each) for each in stranded],
    )


def stranded_report(workspace: Workspace, stranded: Stranded) -> TaskReport:
    task = stranded.task
    title = title_of(task, stranded.root, stranded.held_prompt)
    leg = task.legs[-1] if task.legs else None
    session = leg.session if leg and changed_at(leg.session) else None
    return TaskReport(
        id=stranded.id,
        label=stranded.label,
        project=stranded.root,
        task=title.first,
        latest_request=title.latest,
        model=stranded.model,
        band=context_report(workspace, session).band if session else None,
        since=stranded.since,
        reason=stranded.reason,
        waiting_for="`changeover pickup`",
        resets_at=_reset_of(workspace, stranded.model),
    )


def _reset_of(workspace: Workspace, name: str | None) -> float | None:
    try:
        model, now = workspace.model_named(name or ""), time.time()
    except UserError:  # The model has since left the config.
        return None
    return workspace.settings([]).standing(model, now).exhausted_until(now)


def _run_report(workspace: Workspace, run: Run) -> TaskReport:
    task = load_task(workspace.layout, run.task_id) or Task(id=run.task_id)
    session = run.reported_session() or (task.legs[-1].session if task.legs else None)
    if task.legs:
        task = task.with_last_leg(session=session)
    title = title_of(task, workspace.root, read_text(run.files.held_prompt_file))
    return TaskReport(
        id=run.id,
        label=short_id(run.id),
        project=workspace.root,
        task=title.first,
        latest_request=title.latest,
        model=run.current,
        band=context_report(workspace, session).band if session else None,
        since=changed_at(session) or None,
        waiting_for=run.waiting_for,
        waiting_until=run.waiting_until,
    )
