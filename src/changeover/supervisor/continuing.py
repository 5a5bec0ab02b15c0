"""Finds the task that `--continue` or an agent's own flag means, and the model that should have it now."""

import contextlib
import itertools
import time
from collections.abc import Iterator, Sequence

from changeover.agents.engine.sessions import listed_once
from changeover.agents.registry import AGENT_NAMES
from changeover.core.errors import UserError
from changeover.core.models import Model
from changeover.core.tasks import Session, Task
from changeover.handoff.sessions import changed_at, latest_session
from changeover.handoff.setup.origin import load_origin
from changeover.project.chain import launch_problem
from changeover.project.workspace import Workspace
from changeover.state.tasks import task_of
from changeover.supervisor.pickup import brought_up_to_date
from changeover.supervisor.recovery import killed_runs, salvage
from changeover.supervisor.start import Work

# If the work changed models after a leg that ended like this, the user chose the next model.
_BY_CHOICE = ("user", "exit")


@listed_once()
def latest_task(workspace: Workspace, agent: str | None = None) -> Task | None:
    """This worktree's latest task. With `agent`, the latest that was in that agent or was meant for it."""
    sessions = sorted(_latest_sessions(workspace), key=changed_at, reverse=True)
    tasks = (task_of(workspace.layout, session, time.time()) for session in sessions)
    return next((task for task in tasks if agent is None or _concerns(workspace, task, agent)), None)


def task_by_session_id(workspace: Workspace, agent: str, session_id: str) -> Task | None:
    """Find `agent`'s task by any of its sessions. After a switch, a script is given another agent's id."""
    for owner, home in workspace.searched_homes():
        if session := owner.transcripts.session_by_id(home, session_id):
            task = task_of(workspace.layout, session, time.time())
            return task if _concerns(workspace, task, agent) else None
    return None


def has_left(workspace: Workspace, task: Task, model: Model) -> bool:
    """Whether any of the task happened where `model` cannot see it: in another agent or account."""
    return any(
        session.agent != model.agent
        or workspace.home_of(workspace.model_of(session)) != workspace.home_of(model)
        for session in task.sessions
    )


def work_to_continue(workspace: Workspace, task: Task, prompt: str | None, *, headless: bool) -> Work:
    """The task as it now stands, with a prompt that a killed run of it still holds."""
    killed = next((run for run in killed_runs(workspace.layout) if run.task_id == task.id), None)
    salvaged, held_prompt = salvage(killed) if killed else (None, None)
    task, prompt = salvaged or task, "\n\n".join(filter(None, (held_prompt, prompt))) or None
    # The user may have gone back to an earlier session without us. The last one then lacks that work.
    is_last_complete = task.legs[-1].session == max(task.sessions, key=changed_at, default=None)
    # A headless agent must be told something, so with no prompt it is told to go on from the handoff.
    reopens = is_last_complete and (prompt is not None or not headless)
    return brought_up_to_date(workspace, Work(task=task, held_prompt=prompt, killed=killed, reopens=reopens))


def chain_for(
    workspace: Workspace, task: Task, chain: Sequence[Model], named: Model | None, *, may_grow: bool
) -> list[Model]:
    """`chain`, led by the model that should have `task` if it has quota.

    That is the one that the user last chose for it. One that only stood in during a limit gives the work
    back, unless it is `named`, the agent whose command the user has just typed.
    """
    last, models = task.legs[-1].model, {model.name: model for model in chain}
    if may_grow and last not in models:
        with contextlib.suppress(UserError):  # It has left the config since.
            if not launch_problem(model := workspace.model_named(last)):
                models[last] = model
    chosen = last if named and named.name == last else _last_chosen(workspace, task)
    first = chosen if chosen in models else last
    return sorted(models.values(), key=lambda model: model.name != first)


def _last_chosen(workspace: Workspace, task: Task) -> str | None:
    origin = load_origin(workspace, task)
    chosen = origin.model if origin else None
    for leg, following in itertools.pairwise(task.legs):
        if leg.cause in _BY_CHOICE and following.model != leg.model:
            chosen = following.model
    return chosen


def _latest_sessions(workspace: Workspace) -> Iterator[Session]:
    """The user's own latest session in each agent, and the latest of all, which may be a `command`'s."""
    agents = {agent.name for agent, _ in workspace.searched_homes()}.intersection(AGENT_NAMES)
    for agent in (None, *agents):
        with contextlib.suppress(UserError):  # The agent is disabled.
            if session := latest_session(workspace, agent):
                yield session


def _concerns(workspace: Workspace, task: Task, agent: str) -> bool:
    """A task that began elsewhere because `agent` was at its limit is still that agent's."""
    origin = load_origin(workspace, task)
    return any(session.agent == agent for session in task.sessions) or bool(origin and origin.agent == agent)
