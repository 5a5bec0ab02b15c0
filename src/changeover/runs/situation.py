"""What a run's own session adds to the situation that the policy judges."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from changeover.policy import Situation
    from changeover.readings.memo import Memo
    from changeover.runs.run import Run


def with_session(situation: Situation, run: Run, memo: Memo, band: str | None) -> Situation:
    in_progress = False
    if run.left:  # only a return asks
        from changeover.notes import task_in_progress

        in_progress = task_in_progress(run.settings.layout, run.task_id)
    return situation.replace(
        band=band,
        background_tasks=len(memo.background),
        heartbeats=memo.heartbeats,
        task_in_progress=in_progress,
    )
