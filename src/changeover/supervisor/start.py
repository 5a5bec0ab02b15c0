"""Setting a run up, and clearing it away."""

import contextlib
import os
from collections.abc import Callable, Sequence

from msgspec import Struct

from changeover.agents.engine.sessions import stop_sharing_listings
from changeover.core.decisions import Decision
from changeover.core.errors import UserError
from changeover.core.models import Model
from changeover.core.tasks import Task
from changeover.memory.index import update_index
from changeover.project.workspace import Workspace
from changeover.state.faults import describe, log_fault
from changeover.state.run import Run
from changeover.state.settings import Settings
from changeover.state.tasks import new_task
from changeover.supervisor import recovery
from changeover.supervisor.change_recorder import ChangeRecorder
from changeover.supervisor.local_machine import LocalMachine, Options
from changeover.supervisor.loop import Supervisor
from changeover.supervisor.machine import Handoff, Machine
from changeover.supervisor.run_store import RunStore
from changeover.system import files
from changeover.system.locks import Lock


class Work(Struct, frozen=True, kw_only=True):
    """What a run starts from. With no task, it begins a new one."""

    task: Task | None = None
    held_prompt: str | None = None
    """A prompt that no model has replied to."""
    handoff: Handoff | None = None
    """The task's stored handoff, if it is up to date."""
    killed: Run | None = None
    """The killed run that was doing this work, and whose folder the new run takes over."""
    reopens: bool = False
    """The task's last session has all of it. If the first launch resumes that one, it gets no handoff."""


def run_task(
    workspace: Workspace,
    chain: Sequence[Model],
    decision: Decision,
    options: Options,
    work: Work,
    on_published: Callable[[], None] = lambda: None,
) -> int:
    """Supervise `work` on this computer, starting with `decision`. Returns the exit status.

    `on_published` is called once other commands can see that this run has the task.
    """
    stop_sharing_listings()
    machine = LocalMachine(workspace, chain, options)
    settings, changes = workspace.settings(chain), ChangeRecorder(workspace.layout)
    try:
        status, task = run_on(machine, settings, decision, options, work, on_published, changes.note)
    except Exception as error:
        options.report.close(error.exit_status if isinstance(error, UserError) else 1, describe(error))
        raise
    finally:
        changes.finish()
    status = options.report.close(status)
    _keep_for_recall(workspace, task)
    return status


def run_on(
    machine: Machine,
    settings: Settings,
    decision: Decision,
    options: Options,
    work: Work,
    on_published: Callable[[], None] = lambda: None,
    on_saved: Callable[[Task], None] = lambda task: None,
) -> tuple[int, Task]:
    """Do the same on any machine. Returns the exit status, and the task as the run left it."""
    task, handoff = work.task or new_task(machine.now()), work.handoff
    folder = os.path.join(settings.layout.runs_folder, new_task(machine.now()).id)
    run = Run(
        folder=folder,
        settings=settings,
        task_id=task.id,
        headless=options.headless,
        is_print_mode=options.is_print_mode,
    )
    store = RunStore(run, task, work.held_prompt, on_saved)
    with contextlib.ExitStack() as stack:
        if work.killed:
            os.rename(work.killed.folder, folder)  # One step, so that its prompt is never in two runs.
        stack.callback(_clear_away, store, is_successor=work.killed is not None)
        stack.enter_context(Lock(run.files.run_file))
        stack.enter_context(machine.no_orphans(folder))
        store.hold(work.held_prompt)
        store.publish()
        files.remove(run.files.request_file)
        if task.legs:
            leg = store.leg
            if leg.ended_at is None:
                store.end_leg(machine.now(), leg.cause or decision.cause, leg.reason or decision.reason)
            reason = store.leg.reason or ""
            handoff = handoff or machine.write_handoff(store.task, reason, decision.target, work.held_prompt)
        on_published()
        has_permissions = options.permissions is not None
        supervisor = Supervisor(
            machine,
            store,
            wait=options.wait,
            handoff=handoff,
            has_permissions=has_permissions,
            reopens=work.reopens,
            on_wait=options.report.waiting,
        )
        try:
            return supervisor.supervise(decision), store.task
        finally:
            machine.drop_input()


def _clear_away(store: RunStore, *, is_successor: bool) -> None:
    """Delete the run's folder, unless it holds the only exact copy of a prompt, which `pickup` needs."""
    is_saved = store.close()
    if store.held_prompt is None or (is_saved and not is_successor):
        recovery.discard(store.run)


def _keep_for_recall(workspace: Workspace, task: Task) -> None:
    """Agents delete old transcripts, so what was said is indexed now rather than at the first `recall`."""
    try:
        update_index(workspace, task.sessions)
    except Exception as error:  # the run itself has succeeded
        log_fault("indexing", error)
