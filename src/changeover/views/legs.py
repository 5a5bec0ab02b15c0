"""Reports each leg of this project's tasks, and why it ended."""

from msgspec import Struct
from msgspec.structs import replace

from changeover.core.tasks import Leg
from changeover.state.layout import Layout
from changeover.state.run import all_runs
from changeover.state.tasks import all_tasks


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


def leg_reports(layout: Layout) -> list[LegReport]:
    """Report every leg, the oldest task first."""
    alive = {run.task_id: run.is_alive for run in all_runs(layout)}
    reports = []
    for task in all_tasks(layout):
        for leg, following in zip(task.legs, [*task.legs[1:], None], strict=False):
            is_open = following is None and leg.ended_at is None and task.id in alive
            if is_open and not alive[task.id]:
                leg = replace(leg, cause="failure", reason="the run was killed")
            reports.append(_report(task.id, leg, following, working=is_open and alive[task.id]))
    return reports


def _report(task_id: str, leg: Leg, following: Leg | None, *, working: bool) -> LegReport:
    return LegReport(
        task=task_id,
        model=leg.model,
        agent=leg.session.agent if leg.session else None,
        session=leg.session.id if leg.session else None,
        started_at=leg.started_at,
        ended_at=leg.ended_at,
        working=working,
        cause=leg.cause,
        reason=leg.reason,
        next_model=following.model if following else None,
        used_percent=leg.used_percent,
        band=leg.band,
    )
