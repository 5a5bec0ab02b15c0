"""Taking over a task that no run supervises, so that two agents never work on it at once."""

import os
import sys
from collections.abc import Callable

from changeover.agents.registry import agent_named, autoresumers
from changeover.core.errors import UserError
from changeover.core.tasks import Task
from changeover.core.wording import listed_commands
from changeover.state.layout import Layout
from changeover.state.run import Run, live_runs
from changeover.state.tasks import load_task
from changeover.supervisor.ending import end_agent, jobs_of
from changeover.system.locks import Lock
from changeover.system.processes import OpenSession

if sys.platform == "win32":
    from changeover.system.windows import last_input_at
else:
    from changeover.system.posix import last_input_at

_PATIENCE_SECONDS = 60
# The Enter that sent the last prompt is input too.
_ENTER_SECONDS = 1


def takeover_lock(layout: Layout) -> Lock:
    """Return the lock to hold from choosing a task until other commands can see the run that took it."""
    return Lock(os.path.join(layout.project_folder, "takeover"), _PATIENCE_SECONDS)


def require_unsupervised(layout: Layout, task: Task) -> None:
    if any(_is_working_on(run, task) for run in live_runs(layout)):
        raise UserError("A run is still working on this task. `changeover switch` moves it on.")


def close_rival(task: Task, confirm: Callable[[str], bool], tell: Callable[[str], None]) -> Task:
    """Close an agent that is at work on `task`, or would take it up again after its reset.

    If that would cost the user something, they are asked first. Returns the task with the jobs that ended.
    """
    session = task.sessions[-1]
    for agent, autoresume in autoresumers():
        rival = autoresume.open_session(session) if agent.name == session.agent else None
        if rival is None or not (rival.is_busy or agent.live.observe(session).reading.refusal):
            continue
        if (stake := _at_stake(rival)) and not confirm(f"{agent.title} {stake}. Close it?"):
            raise UserError(
                f"{agent.title} {stake}, so it was left open. Two agents must not work on one task: "
                "leave it, then try again."
            )
        jobs = end_agent(rival.process)
        tell(f"closed {agent.title}, which would have gone on with the task.")
        if jobs:
            tell(f"ended with it: {listed_commands(jobs)}.")
            return task.with_last_leg(ended_jobs=jobs)
    return task


def _at_stake(rival: OpenSession) -> str | None:
    if rival.is_busy:
        return "is still at work"
    if jobs := jobs_of(rival.process):
        return f"is running {listed_commands(jobs.values())}"
    if (last_input_at(rival.process) or 0) > rival.prompted_at + _ENTER_SECONDS:
        return "may hold an unsent draft"
    return None


def _is_working_on(run: Run, task: Task) -> bool:
    if run.task_id == task.id:
        return True
    if reported := run.reported_session():
        return any(session.id == reported.id for session in task.sessions)
    # A run that has just started an agent does not know its session yet. So a session of that agent
    # that has changed since the launch is taken to be the run's.
    own = load_task(run.settings.layout, run.task_id)
    if not (own and own.legs and own.legs[-1].session is None and run.model and task.sessions):
        return False
    session = task.sessions[-1]
    changed_at = agent_named(session.agent).transcripts.modified_at(session) or 0
    return session.agent == run.model.agent and changed_at >= own.legs[-1].started_at
