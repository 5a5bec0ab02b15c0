"""Builds the report behind `status`, from our state and the ends of transcripts. It asks no agent's CLI."""

import contextlib
import os
import time
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from changeover.agents.engine.sessions import listed_once
from changeover.agents.registry import agent_named
from changeover.core.models import Model
from changeover.core.tasks import Session
from changeover.handoff.sessions import changed_at, latest_session
from changeover.project.usage import read_tails
from changeover.project.workspace import Workspace
from changeover.state.layout import PROMPT_FILE
from changeover.state.memo import Memo, load_memo
from changeover.state.run import Run, live_runs
from changeover.state.situation import situation_under_run, situation_without_run
from changeover.state.tasks import task_of
from changeover.supervisor.recovery import is_unfinished, killed_runs, reply_since, work_left_by
from changeover.views.context import ContextReport, context_report
from changeover.views.limits import ModelReport, found_models, model_report
from changeover.views.outlook import Outlook, outlook_under_run, outlook_without_run, with_run_news


class Worker(Struct, frozen=True):
    """A live run, or else the latest session."""

    model: str | None
    run: str | None
    transcript: str | None = None
    active_at: float | None = None
    context: ContextReport | None = None
    advice: str | None = None
    fills: Sequence[Sequence[float]] = ()
    """`[time, fill]` points, the present figure last."""
    next: Outlook | None = None
    waiting_for: str | None = None
    """Such as "an approval", or "claude's reset"."""
    waiting_until: float | None = None
    """When the work goes on by itself."""
    had_run: bool = False
    """For the latest session: whether it was last worked in under a run."""


class KilledRun(Struct, frozen=True):
    run: str
    model: str | None
    holds_prompt: bool


class HandoffReport(Struct, frozen=True):
    path: str
    built_at: float
    reason: str
    has_moved_on: bool


class StatusReport(Struct, frozen=True):
    """What `status --json` prints."""

    at: float
    project: str
    current: str | None
    working: Sequence[Worker]
    models: Sequence[ModelReport]
    next: Outlook
    """What the newest run does next or, with no run, what `run` would do."""
    killed: KilledRun | None
    handoff: HandoffReport | None


@listed_once()
def status_report(workspace: Workspace) -> StatusReport:
    runs, latest = live_runs(workspace.layout), latest_session(workspace)
    usual = workspace.models or found_models(workspace)
    models = _models_shown(workspace, usual, runs)
    for model in {model.account: model for model in models if model.enabled}.values():
        with contextlib.suppress(OSError):  # inside an agent's sandbox, what is recorded must do
            read_tails(workspace, model)
    now = time.time()
    working = [_run_worker(workspace, run, now) for run in runs]
    if latest and not runs:
        worker = _worker(workspace, workspace.model_of(latest).name, latest, now)
        working = [replace(worker, had_run=_had_run(workspace, latest, now))]
    opening = situation_without_run(workspace.settings(usual), "start", now)
    return StatusReport(
        at=now,
        project=workspace.root,
        current=working[-1].model if working else None,
        working=working,
        models=[model_report(workspace, model, now) for model in models],
        next=(working[-1].next if runs else None) or outlook_without_run(opening, workspace.rules, now),
        killed=_killed_run(workspace, latest),
        handoff=_handoff(workspace),
    )


def working_model(workspace: Workspace) -> Model | None:
    """Return the model of the newest run, or else of the latest session."""
    if runs := live_runs(workspace.layout):
        return runs[-1].model
    session = latest_session(workspace)
    return workspace.model_of(session) if session else None


def _models_shown(workspace: Workspace, usual: Sequence[Model], runs: Sequence[Run]) -> list[Model]:
    """The runs' chains come first. The config's entry is preferred, because a run stores no `env`."""
    shown = {model.name: model for run in runs for model in run.settings.chain}
    accounts = {model.account for model in shown.values()}
    shown |= {model.name: model for model in usual if workspace.models or model.account not in accounts}
    return list(shown.values())


def _worker(workspace: Workspace, model: str | None, session: Session | None, now: float) -> Worker:
    if session is None:
        return Worker(model=model, run=None)
    context = context_report(workspace, session)
    active_at = agent_named(session.agent).transcripts.modified_at(session)
    fills = _memo(workspace, session).fills
    if context.fill and not (fills and fills[-1][1] == context.fill):
        fills = [*fills, [min(active_at or now, now), context.fill]]
    band = context.known_band
    return Worker(model, None, session.path, active_at, context, band.advice if band else None, fills)


def _run_worker(workspace: Workspace, run: Run, now: float) -> Worker:
    session = run.reported_session()
    worker = _worker(workspace, run.current, session, now)
    band = worker.context.band if worker.context else None
    # A headless run has no next prompt to hold. But if it is waiting for a reset, the policy must see the
    # refusal behind that wait, and it looks at one only where a prompt can be held.
    can_hold = not run.headless or run.waiting_until is not None
    situation = situation_under_run(
        run, "prompt", now, memo=_memo(workspace, session), band=band, can_hold=can_hold
    )
    chain = [replace(m, available=False) if m.name in run.unready else m for m in situation.chain]
    outlook = outlook_under_run(replace(situation, chain=chain), run.settings.rules, now)
    worker = replace(worker, waiting_for=run.waiting_for, waiting_until=run.waiting_until)
    return replace(worker, run=run.id, next=with_run_news(outlook, run, now))


def _had_run(workspace: Workspace, session: Session, now: float) -> bool:
    legs = [leg for leg in task_of(workspace.layout, session, now).legs if leg.session == session]
    # `pickup` makes a leg for a session that the user began too, but that one starts after its last reply.
    launched = [leg for leg in legs if leg.folder or changed_at(session) > leg.started_at]
    killed = [run.reported_session() for run in killed_runs(workspace.layout)]
    return session in killed or any(
        leg.ended_at and not reply_since(session, leg.ended_at) for leg in launched
    )


def _memo(workspace: Workspace, session: Session | None) -> Memo:
    return load_memo(workspace.layout, session.agent, session.id) if session else Memo()


def _killed_run(workspace: Workspace, latest: Session | None) -> KilledRun | None:
    for run in reversed(killed_runs(workspace.layout)):
        task, prompt = work_left_by(run)
        if prompt or is_unfinished(task, latest):
            return KilledRun(run.id, run.current, holds_prompt=bool(prompt))
    return None


def _handoff(workspace: Workspace) -> HandoffReport | None:
    path = os.path.join(workspace.layout.project_folder, PROMPT_FILE)
    if not os.path.exists(path):
        return None
    from changeover.handoff.bundle import latest_bundle  # it brings the whole builder with it

    bundle = latest_bundle(workspace.layout)
    return HandoffReport(path, bundle.built_at, bundle.reason, bundle.has_moved_on) if bundle else None
