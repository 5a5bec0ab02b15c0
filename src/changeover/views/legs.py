"""Reports each leg of the stored tasks: who had the work, what they did, and why it ended."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import asdict, replace

from changeover.core.tasks import Leg, Task, TokenCount
from changeover.handoff.sessions import with_sessions_found
from changeover.project.workspace import Workspace
from changeover.state.run import all_runs, runs_everywhere
from changeover.state.tasks import load_tasks, task_files
from changeover.supervisor.recovery import KILLED, work_left_by
from changeover.supervisor.stranded import root_of_task
from changeover.views.leg_work import work_in_legs


class LegReport(Struct, frozen=True):
    """One entry of `history --json`."""

    task: str
    model: str
    agent: str | None
    session: str | None
    started_at: float
    ended_at: float | None
    working: bool
    cause: str | None
    reason: str | None
    next_model: str | None
    used_percent: float | None
    band: str | None
    project: str
    # The rest is a `LegWork`, and is known only for the tasks that are read in full.
    seconds: float | None = None
    request: str | None = None
    later_requests: Sequence[str] = ()
    tokens: TokenCount | None = None
    files: Sequence[str] | None = None
    unlisted_files: int = 0
    last_words: str | None = None


class History(Struct, frozen=True):
    legs: list[LegReport]
    """The oldest task first."""
    earlier_tasks: int
    """How many tasks are past the limit."""


def history_report(workspace: Workspace, *, everywhere: bool, limit: int, with_earlier: bool) -> History:
    """Report in full the `limit` tasks that changed last. The earlier ones are outlined, or left out."""
    layout = workspace.layout
    runs = runs_everywhere(layout) if everywhere else all_runs(layout)
    live = {run.task_id for run in runs if run.is_alive}
    killed = {run.task_id: run for run in runs if run.task_id not in live}
    paths = task_files(layout.project_folders() if everywhere else [layout.project_folder])
    projects: dict[str, Workspace] = {}
    reports: list[LegReport] = []
    stored = list(load_tasks(paths if with_earlier else paths[:limit]))
    tasks = [task for _, task in stored]
    tasks[:limit] = with_sessions_found(workspace, tasks[:limit])
    for rank, ((folder, _), task) in enumerate(zip(stored, tasks, strict=True)):
        if folder not in projects:
            projects[folder] = workspace.at(root_of_task(layout, folder, task))
        if task.id in killed and task.legs[-1].ended_at is None:
            task = work_left_by(killed[task.id])[0] or task.with_last_leg(cause="failure", reason=KILLED)
        legs = list(_outlines(task, projects[folder].root, is_live=task.id in live))
        if rank < limit:
            work = work_in_legs(projects[folder], task, is_live=task.id in live)
            legs = [replace(leg, **asdict(each)) for leg, each in zip(legs, work, strict=True)]
        reports += legs
    return History(sorted(reports, key=lambda leg: leg.task), max(0, len(paths) - limit))


def _outlines(task: Task, project: str, *, is_live: bool) -> Iterator[LegReport]:
    following: list[Leg | None] = [*task.legs[1:], None]
    for leg, after in zip(task.legs, following, strict=True):
        yield LegReport(
            task=task.id,
            model=leg.model,
            agent=leg.session.agent if leg.session else None,
            session=leg.session.id if leg.session else None,
            started_at=leg.started_at,
            ended_at=leg.ended_at,
            working=is_live and after is None and leg.ended_at is None,
            cause=leg.cause,
            reason=leg.reason,
            next_model=after.model if after else None,
            used_percent=leg.used_percent,
            band=leg.band,
            project=project,
        )
