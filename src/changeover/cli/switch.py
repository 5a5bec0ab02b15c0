"""`switch` and `pickup`: moving the work by hand."""

import time
from typing import Any

import click

from changeover.agents.registry import agent_named
from changeover.cli.completion import model_names
from changeover.cli.resuming import Work, continue_here
from changeover.cli.starting import launch_options, say, split_names
from changeover.core.errors import UserError, WrongCallError
from changeover.handoff.bundle import latest_bundle
from changeover.handoff.sessions import choose_session, latest_session
from changeover.memory.denied_files import DeniedFiles
from changeover.project.workspace import Workspace
from changeover.state.tasks import load_task, task_of
from changeover.supervisor.manual_switch import ask_to_switch, run_to_ask
from changeover.supervisor.recovery import (
    discard,
    is_unfinished,
    killed_runs,
    reply_since,
    salvage,
    unreadable_runs,
)


@click.command(epilog="Example: changeover switch codex")
@click.argument("name", required=False, shell_complete=model_names)
@click.option("--back", is_flag=True, help="Go back to the model that had the work before.")
@click.option("--fresh", is_flag=True, help="Start a new session, by default of the same model.")
@click.option("--force", is_flag=True, help="Do not wait for background work or the cooldown.")
@click.option("--run", "run_id", metavar="ID", help="Which run to ask, if this project has several.")
def switch(name: str | None, back: bool, fresh: bool, force: bool, run_id: str | None) -> int:
    """Ask this project's run to move to NAME, or to the next model.

    With no run, hand the latest session off and launch here.
    """
    if name and back:
        raise WrongCallError("Give either a model's name or --back, not both.")
    workspace = Workspace()
    name = None if name is None else workspace.model_named(name).name
    if run := run_to_ask(workspace, run_id):
        say(ask_to_switch(workspace, run, name, back=back, fresh=fresh, force=force))
        return 0
    session = choose_session(workspace)

    def find_work() -> Work:
        return Work(task=task_of(workspace.layout, session, time.time()))

    task = task_of(workspace.layout, session, time.time())
    current = task.legs[-1].model
    if back and not (name := task.model_before(current)):
        raise UserError(f"This work has been with {current} all along. Name the model to switch to.")
    name = name or (current if fresh else None)
    return continue_here(workspace, find_work, name, away=True, fresh=fresh, force=force)


@click.command(epilog="Example: changeover pickup --to codex")
@click.option("--to", "name", metavar="NAME", shell_complete=model_names, help="The model to launch.")
@click.option("--chain", metavar="A,B", shell_complete=model_names, help="The models to use after it.")
@launch_options
def pickup(name: str | None, chain: str | None, **options: Any) -> int:
    """Launch a model on the latest handoff, which is built first if the session has moved on.

    After a crash, this also delivers a prompt that was on its way.
    """
    workspace = Workspace()
    name = None if name is None else workspace.model_named(name).name
    names = split_names(chain)
    return continue_here(
        workspace, lambda: _killed_work(workspace) or _latest_work(workspace), name, names=names, **options
    )


def _killed_work(workspace: Workspace) -> Work | None:
    runs, bundle = killed_runs(workspace.layout), latest_bundle(workspace.layout)
    unreadable = unreadable_runs(workspace.settings(workspace.models), bundle.task_id if bundle else "")
    for killed in reversed([*unreadable, *runs]):
        task, held_prompt = salvage(killed)
        if held_prompt:
            return Work(task=task if task and task.sessions else None, held_prompt=held_prompt, killed=killed)
        if killed in runs and is_unfinished(task, latest_session(workspace)):
            return Work(task=task, killed=killed)
        discard(killed)  # it holds nothing, and the user has moved on
    return None


def _latest_work(workspace: Workspace) -> Work:
    """The latest handoff, unless a session has been worked in since."""
    bundle, session = latest_bundle(workspace.layout), latest_session(workspace)
    changed_at = session and agent_named(session.agent).transcripts.modified_at(session)
    task = load_task(workspace.layout, bundle.task_id) if bundle else None
    if bundle and task and task.unanswered and not reply_since(session, bundle.built_at):
        return Work(task=task, held_prompt=task.unanswered)
    if bundle is None or task is None or (changed_at or 0) > bundle.built_at:
        return Work(task=task_of(workspace.layout, session or choose_session(workspace), time.time()))
    # A stored handoff may hold a file that the user has denied since.
    is_outdated = bundle.has_moved_on or bool(DeniedFiles(workspace, task))
    return Work(task=task, bundle=None if is_outdated else bundle)
