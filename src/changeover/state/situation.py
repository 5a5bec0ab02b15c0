"""Builds the situation that the policy judges. Hooks, the supervisor and the views all get it from here."""

from msgspec.structs import replace

from changeover.core.decisions import Moment, Situation
from changeover.core.models import Model
from changeover.state.memo import Memo
from changeover.state.notes import task_in_progress
from changeover.state.run import Run
from changeover.state.settings import Settings


def situation_without_run(
    settings: Settings, moment: Moment, now: float, *, current: Model | None = None
) -> Situation:
    """The chain's limits as they are recorded. `current` has the work, and need not be in the chain."""
    models = settings.chain if current is None or current in settings.chain else [current, *settings.chain]
    chain = [settings.standing(model, now) for model in models]
    return Situation(moment=moment, chain=chain, current=current.name if current else None)


def situation_under_run(
    run: Run,
    moment: Moment,
    now: float,
    *,
    memo: Memo | None = None,
    band: str | None = None,
    can_hold: bool = False,
) -> Situation:
    """The chain's limits with the run's history. `memo` adds what may delay a switch from its session."""
    situation = Situation(
        moment=moment,
        chain=[run.standing(model, now) for model in run.settings.chain],
        current=run.current,
        left=run.left,
        switched_at=run.switched_at,
        headless=run.headless,
        band=band,
        can_hold=can_hold,
    )
    if memo is None:
        return situation
    # The notes delay only a return, so they are read only if there is a model to return to.
    is_in_progress = bool(run.left) and task_in_progress(run.settings.layout, run.task_id)
    return replace(
        situation,
        background_tasks=len(memo.background),
        heartbeats=memo.heartbeats,
        task_in_progress=is_in_progress,
    )
