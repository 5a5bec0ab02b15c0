"""Going on, in this terminal, with work that no run is supervising."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import replace

from changeover.agents.registry import agent_named
from changeover.cli.guarding import ask_about_guardrails
from changeover.cli.sandbox import is_inside_agent
from changeover.cli.starting import (
    choose_chain,
    has_terminal,
    names_still_valid,
    say,
)
from changeover.core import wording
from changeover.core.errors import OutOfQuotaError, UserError
from changeover.core.models import Model
from changeover.core.policy import Decision, decide
from changeover.core.tasks import Task
from changeover.handoff.bundle import Bundle
from changeover.project.usage import refresh_limits
from changeover.project.workspace import Workspace
from changeover.state.run import Run
from changeover.supervisor.local_machine import Options
from changeover.supervisor.opening import opening_decision, situation_now
from changeover.supervisor.start import run_task
from changeover.supervisor.takeover import close_rival, require_unsupervised, takeover_lock


class Work(Struct, frozen=True, kw_only=True):
    task: Task | None
    held_prompt: str | None = None
    """A prompt that no model has replied to."""
    bundle: Bundle | None = None
    """The task's stored handoff, if it is up to date."""
    killed: Run | None = None
    """The run that was doing it."""


def continue_here(
    workspace: Workspace,
    find_work: Callable[[], Work],
    name: str | None = None,
    *,
    names: Sequence[str] = (),
    away: bool = False,
    fresh: bool = False,
    force: bool = False,
    **options: Any,
) -> int:
    """Supervise the work at the model `name`; or else `away` from its last model, or at the first usable."""
    if not has_terminal() and (is_inside_agent() or "CHANGEOVER_RELAYED" in os.environ):
        raise UserError("An agent cannot launch its successor. Leave it, then run `changeover pickup`.")
    with ExitStack() as takeover:
        takeover.enter_context(takeover_lock(workspace.layout))
        work = find_work()
        task = work.task and _as_it_stands(workspace, work.task)
        if task:
            require_unsupervised(workspace.layout, task)
        last = task.legs[-1].model if task else None
        first = workspace.model_named(name) if name else None
        if not names and work.killed:
            names = names_still_valid(workspace, work.killed.settings.chain)
        elif not names and first and not workspace.models:
            names = [first.name]
        chain = choose_chain(workspace, names, first=first)
        chain = ask_about_guardrails(
            workspace, chain, {}, can_ask=has_terminal() and not options.get("headless")
        )
        if first or away:
            decision = _requested_move(workspace, chain, first, last, force=force)
        else:
            decision = opening_decision(workspace, chain)
        # Going on in the same model means a new session, except where a crash cut the old one short.
        decision = replace(decision, fresh=fresh or (decision.target == last and not work.killed))
        options["headless"] = options.get("headless") or not has_terminal()
        if task and task.sessions and decision.action == "switch":
            task = close_rival(task, _confirm, say)
        return run_task(
            workspace,
            chain,
            decision,
            Options(**options),
            held_prompt=work.held_prompt,
            task=task,
            handoff=None if task and task.legs[-1].ended_jobs else work.bundle,
            successor_to=work.killed,
            on_published=takeover.close,
        )


def _confirm(question: str) -> bool:
    return sys.stdin.isatty() and click.confirm(question, err=True)


def _as_it_stands(workspace: Workspace, task: Task) -> Task:
    """A session that no run watched has not said which model it is, or whether it was read-only."""
    leg = task.legs[-1]
    if leg.session is None:
        return task
    read_only = agent_named(leg.session.agent).launcher.was_read_only(leg.session)
    model = workspace.model_of(leg.session).name if leg.model == leg.session.agent else leg.model
    return task.with_last_leg(model=model, read_only=leg.read_only or read_only)


def _requested_move(
    workspace: Workspace, chain: Sequence[Model], wanted: Model | None, last: str | None, *, force: bool
) -> Decision:
    for model in [wanted] if wanted else chain:
        refresh_limits(workspace, model)
    situation = replace(situation_now(workspace, chain), moment="request", force=force)
    situation = replace(situation, wanted=wanted.name) if wanted else replace(situation, current=last)
    decision = decide(situation, workspace.rules, time.time())
    if decision.action == "switch":
        return decision
    problem = f"Not switched: {decision.reason}{wording.reset_note(decision.until, time.time())}."
    if wanted and decision.until:
        raise OutOfQuotaError(f"{problem} `changeover switch {wanted.name} --force` tries it anyway.")
    raise UserError(f"{problem} Name the model to switch to.")
