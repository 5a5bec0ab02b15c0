"""What a run's own session adds to the situation that the policy judges."""

from __future__ import annotations

from msgspec.structs import replace

from changeover.core.policy import Situation
from changeover.state.memo import Memo
from changeover.state.run import Run


def with_session(situation: Situation, run: Run, memo: Memo, band: str | None) -> Situation:
    in_progress = False
    if run.left:  # only a return asks
        from changeover.state.notes import task_in_progress

        in_progress = task_in_progress(run.settings.layout, run.task_id)
    return replace(
        situation,
        band=band,
        background_tasks=len(memo.background),
        heartbeats=memo.heartbeats,
        task_in_progress=in_progress,
    )
