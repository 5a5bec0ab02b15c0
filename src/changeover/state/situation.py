"""Builds the situation that the policy judges. Hooks, the supervisor and the views all get it from here."""

from msgspec.structs import replace

from changeover.core.decisions import Moment, Situation
from changeover.core.models import Model
from changeover.state.memo import Memo
from changeover.state.notes import task_in_progress
from changeover.state.run import Run
from changeover.state.settings import Settings


def situation_without_run(
    settings: Settings,
    moment: Moment,
    now: float,
    *,
    current: Model | None = None,
    model_id: str | None = None,
) -> Situation:
    """The chain's limits as they are recorded. `current` has the work, and need not be in the chain.

    `model_id` is the model that its session uses, which decides whose own limits bind it.
    """
    models = settings.chain if current is None or current in settings.chain else [current, *settings.chain]
    chain = [settings.standing(_in_use(m, model_id) if m == current else m, now) for m in models]
    return Situation(moment=moment, chain=chain, current=current.name if current else None)


def situation_under_run(
    run: Run,
    moment: Moment,
    now: float,
    *,
    memo: Memo | None = None,
    band: str | None = None,
    can_hold: bool = False,
    model_id: str | None = None,
) -> Situation:
    """The chain's limits with the run's history. `memo` adds what may delay a switch from its session."""
    model_id = memo.model_id if memo else model_id
    situation = Situation(
        moment=moment,
        chain=[
            run.standing(_in_use(m, model_id) if m.name == run.current else m, now)
            for m in run.settings.chain
        ],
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


def _in_use(model: Model, model_id: str | None) -> Model:
    return replace(model, model_id=model_id or model.model_id)
