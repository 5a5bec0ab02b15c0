"""Going on, in this terminal, with work that no run is supervising."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from msgspec.structs import replace

from changeover.cli.asking import confirm
from changeover.cli.guarding import ask_about_guardrails
from changeover.cli.sandbox import is_inside_agent
from changeover.cli.starting import choose_chain, has_terminal, names_still_valid
from changeover.core.decisions import Decision
from changeover.core.errors import UserError
from changeover.core.models import Model
from changeover.core.tasks import Task
from changeover.project.workspace import Workspace
from changeover.supervisor import continuing, pickup
from changeover.supervisor.local_machine import Options
from changeover.supervisor.opening import opening_decision
from changeover.supervisor.start import Work, run_task
from changeover.supervisor.takeover import close_rival, require_unsupervised, takeover_lock
from changeover.system.messages import say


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
        work = pickup.brought_up_to_date(workspace, find_work())
        if work.task:
            require_unsupervised(workspace.layout, work.task)
        first = workspace.model_named(name) if name else None
        if not names and work.killed:
            names = names_still_valid(workspace, work.killed.settings.chain)
        elif not names and first and not workspace.models:
            names = [first.name]
        chain = choose_chain(workspace, names, first=first)
        chain = ask_about_guardrails(
            workspace, chain, {}, can_ask=has_terminal() and not options.get("headless")
        )
        decision = pickup.first_decision(workspace, chain, work, first, away=away, fresh=fresh, force=force)
        options["headless"] = options.get("headless") or not has_terminal()
        work = _without_rival(work, decision)
        return run_task(workspace, chain, decision, Options(**options), work, takeover.close)


def continue_task(
    workspace: Workspace,
    task: Task,
    chain: Sequence[Model],
    options: Options,
    prompt: str | None,
    *,
    named: Model | None = None,
    may_grow: bool,
    decision: Decision | None = None,
) -> int:
    """Go on with `task` where it now belongs. If `may_grow`, the model that has it joins the chain.

    `decision` says where it goes, if that has been settled already.
    """
    with ExitStack() as takeover:
        takeover.enter_context(takeover_lock(workspace.layout))
        require_unsupervised(workspace.layout, task)
        work = continuing.work_to_continue(workspace, task, prompt, headless=options.headless)
        chain = continuing.chain_for(workspace, work.task or task, chain, named, may_grow=may_grow)
        decision = decision or opening_decision(workspace, chain)
        return run_task(workspace, chain, decision, options, _without_rival(work, decision), takeover.close)


def _without_rival(work: Work, decision: Decision) -> Work:
    if not (work.task and work.task.sessions and decision.action == "switch"):
        return work
    task = close_rival(work.task, _confirm, say)
    # A stored handoff does not name the jobs that ended with the agent.
    return replace(work, task=task, handoff=None if task.legs[-1].ended_jobs else work.handoff)


def _confirm(question: str) -> bool:
    return sys.stdin.isatty() and confirm(question)
