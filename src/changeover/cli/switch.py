"""`switch` and `pickup`: moving the work by hand."""

import time
from typing import Any

from changeover.agents.engine.sessions import listed_once
from changeover.cli.asking import ask_number, confirm
from changeover.cli.command import Argument, command, flag
from changeover.cli.options import LAUNCH_OPTIONS, model_names
from changeover.cli.resuming import continue_here
from changeover.cli.starting import has_terminal, split_names
from changeover.core.errors import WrongCallError
from changeover.core.tasks import Task
from changeover.handoff.sessions import choose_session
from changeover.project.workspace import Workspace
from changeover.state.tasks import task_of
from changeover.supervisor.manual_switch import ask_to_switch, run_to_ask
from changeover.supervisor.pickup import (
    model_to_switch_to,
    task_named,
    tasks_to_offer,
    work_on,
    work_to_pick_up,
)
from changeover.supervisor.start import Work
from changeover.system.messages import say

_MOST_CHOICES = 9


@command(
    Argument("name", metavar="NAME", nargs="?", completer=model_names, help="The model to move to."),
    flag("--back", help="Go back to the model that had the work before."),
    flag("--fresh", help="Start a new session, by default of the same model."),
    flag("--force", help="Do not wait for background work, and try even a spent model."),
    Argument("--run", dest="run_id", metavar="ID", help="Ask this run, in any project: see `status --all`."),
    example="changeover switch codex",
)
@listed_once()
def switch(name: str | None, back: bool, fresh: bool, force: bool, run_id: str | None) -> int:
    """Ask this project's run to move to NAME, or to the next model.

    With no run, hand the latest session off and launch here.
    """
    if name and back:
        raise WrongCallError("Give either a model's name or --back, not both.")
    workspace = Workspace()
    run = run_to_ask(workspace, run_id)
    if run and run_id:
        workspace = workspace.at(run.settings.layout.root)
    name = None if name is None else workspace.model_named(name).name
    if run:
        say(ask_to_switch(workspace, run, name, back=back, fresh=fresh, force=force))
        return 0
    session = choose_session(workspace)

    def find_work() -> Work:
        return Work(task=task_of(workspace.layout, session, time.time()))

    name = model_to_switch_to(task_of(workspace.layout, session, time.time()), name, back=back, fresh=fresh)
    return continue_here(workspace, find_work, name, away=True, fresh=fresh, force=force)


@command(
    Argument("--to", dest="name", metavar="NAME", completer=model_names, help="The model to launch."),
    Argument("--chain", metavar="A,B", completer=model_names, help="The models to use after it."),
    Argument("--session", dest="session_id", metavar="ID", help="Take this session or task, in any project."),
    *LAUNCH_OPTIONS,
    example="changeover pickup --to codex",
)
@listed_once()
def pickup(name: str | None, chain: str | None, session_id: str | None, **options: Any) -> int:
    """Launch a model on this project's latest work, or else on its next stranded task.

    With several to choose from, a terminal asks which. After a crash, this also delivers a prompt that was
    on its way.
    """
    workspace, task = Workspace(), None
    if session_id is not None:
        workspace, task = task_named(workspace, session_id)
    name = None if name is None else workspace.model_named(name).name
    names = split_names(chain)
    can_ask = has_terminal() and not options["headless"]
    if task is None and can_ask:
        task = _ask_which(workspace)

    def find_work() -> Work:
        return work_on(workspace, task) if task else work_to_pick_up(workspace, confirm if can_ask else None)

    return continue_here(workspace, find_work, name, names=names, **options)


def _ask_which(workspace: Workspace) -> Task | None:
    if len(offered := tasks_to_offer(workspace)) < 2:
        return None
    from changeover.views.drawing import open_console, show
    from changeover.views.overview import stranded_report
    from changeover.views.task_lists import draw_choices

    shown = offered[:_MOST_CHOICES]
    show(open_console(), draw_choices([stranded_report(workspace, each) for each in shown], time.time()))
    if more := len(offered) - len(shown):
        say(f"{more} more are stranded. `changeover status --all` has their ids, for --session.")
    return shown[ask_number("Pick up which?", len(shown)) - 1].task
