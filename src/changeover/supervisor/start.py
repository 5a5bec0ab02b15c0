"""Setting a run up, and clearing it away."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Sequence

from changeover.core.models import Model
from changeover.core.policy import Decision
from changeover.core.tasks import Task
from changeover.memory.index import update_index
from changeover.project.workspace import Workspace
from changeover.state.faults import log_fault
from changeover.state.run import Run
from changeover.state.tasks import new_task
from changeover.supervisor import recovery
from changeover.supervisor.local_machine import LocalMachine, Options
from changeover.supervisor.loop import Supervisor
from changeover.supervisor.machine import Handoff
from changeover.supervisor.run_store import RunStore
from changeover.system import files
from changeover.system.locks import Lock

if sys.platform == "win32":
    from changeover.system.windows import no_orphans
else:
    from changeover.system.posix import no_orphans


def run_task(
    workspace: Workspace,
    chain: Sequence[Model],
    decision: Decision,
    options: Options,
    *,
    held_prompt: str | None = None,
    task: Task | None = None,
    handoff: Handoff | None = None,
    successor_to: Run | None = None,
    on_published: Callable[[], None] = lambda: None,
) -> int:
    """Supervise a new task, or go on with `task`, starting with `decision`. Returns the exit status.

    `on_published` is called once other commands can see that this run has the task.
    """
    task = task or new_task(time.time())
    folder = os.path.join(workspace.layout.runs_folder, new_task(time.time()).id)
    run = Run(folder=folder, settings=workspace.settings(chain), task_id=task.id, headless=options.headless)
    store, machine = RunStore(run, task, held_prompt), LocalMachine(workspace, chain, options)
    with contextlib.ExitStack() as stack:
        if successor_to:
            os.rename(successor_to.folder, folder)  # in one step, so that its prompt is never in two runs
        stack.callback(_clear_away, store, is_successor=successor_to is not None)
        stack.enter_context(Lock(run.files.run_file))
        stack.enter_context(no_orphans(folder))
        store.hold(held_prompt)
        store.publish()
        files.remove(run.files.request_file)
        if task.legs:
            leg = store.leg
            if leg.ended_at is None:
                store.end_leg(time.time(), leg.cause or decision.cause, leg.reason or decision.reason)
            handoff = handoff or machine.write_handoff(
                store.task, store.leg.reason or "", decision.target, held_prompt
            )
        on_published()
        has_permissions = options.permissions is not None
        supervisor = Supervisor(
            machine, store, wait=options.wait, handoff=handoff, has_permissions=has_permissions
        )
        try:
            status = supervisor.supervise(decision)
        finally:
            machine.drop_input()
    _keep_for_recall(workspace, store.task)
    return status


def _clear_away(store: RunStore, *, is_successor: bool) -> None:
    """The folder stays, as if the run had been killed, while a prompt in it may be nowhere else."""
    is_saved = store.close()
    if store.held_prompt is None or (is_saved and not is_successor):
        recovery.discard(store.run)


def _keep_for_recall(workspace: Workspace, task: Task) -> None:
    """Agents delete old transcripts, so what was said is indexed now rather than at the first `recall`."""
    try:
        update_index(workspace, task.sessions)
    except Exception as error:  # the run itself has succeeded
        log_fault("indexing", error)
