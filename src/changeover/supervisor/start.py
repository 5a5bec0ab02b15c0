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
from changeover.supervisor.journal import Journal
from changeover.supervisor.loop import Supervisor
from changeover.supervisor.real_stage import Options, RealStage
from changeover.supervisor.stage import Handoff
from changeover.system import files
from changeover.system.locks import Lock

if sys.platform == "win32":
    from changeover.system.windows import no_orphans
else:
    from changeover.system.posix import no_orphans


def run_task(
    workspace: Workspace,
    chain: Sequence[Model],
    move: Decision,
    options: Options,
    *,
    request: str | None = None,
    task: Task | None = None,
    handoff: Handoff | None = None,
    successor_to: Run | None = None,
    on_published: Callable[[], None] = lambda: None,
) -> int:
    """Supervise a new task, or go on with `task`, starting with `move`. Returns the exit status.

    `on_published` is called once other commands can see that this run has the task.
    """
    task = task or new_task(time.time())
    folder = os.path.join(workspace.layout.runs_folder, new_task(time.time()).id)
    run = Run(folder=folder, settings=workspace.settings(chain), task_id=task.id, headless=options.headless)
    journal, stage = Journal(run, task, request), RealStage(workspace, chain, options)
    with contextlib.ExitStack() as stack:
        if successor_to:
            os.rename(successor_to.folder, folder)  # in one step, so that its prompt is never in two runs
        stack.callback(_clear_away, journal, is_successor=successor_to is not None)
        stack.enter_context(Lock(run.files.run_file))
        stack.enter_context(no_orphans(folder))
        journal.hold(request)
        journal.publish()
        files.remove(run.files.request_file)
        if task.legs:
            leg = journal.leg
            if leg.ended_at is None:
                journal.end_leg(time.time(), leg.cause or move.cause, leg.reason or move.reason)
            handoff = handoff or stage.write_handoff(
                journal.task, journal.leg.reason or "", move.target, request
            )
        on_published()
        has_permissions = options.permissions is not None
        supervisor = Supervisor(
            stage, journal, wait=options.wait, handoff=handoff, has_permissions=has_permissions
        )
        try:
            status = supervisor.supervise(move)
        finally:
            stage.drop_input()
    _keep_for_recall(workspace, journal.task)
    return status


def _clear_away(journal: Journal, *, is_successor: bool) -> None:
    """The folder stays, as if the run had been killed, while a prompt in it may be nowhere else."""
    is_saved = journal.close()
    if journal.request is None or (is_saved and not is_successor):
        recovery.discard(journal.run)


def _keep_for_recall(workspace: Workspace, task: Task) -> None:
    """Agents delete old transcripts, so what was said is indexed now rather than at the first `recall`."""
    try:
        update_index(workspace, task.sessions)
    except Exception as error:  # the run itself has succeeded
        log_fault("indexing", error)
