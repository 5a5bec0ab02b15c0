"""Recovering the work of a supervisor that was killed.

Only `salvage` and `discard` change anything, so `status` can use the rest to show what `pickup` will find.
"""

import os

from msgspec.structs import replace

from changeover.agents.engine.launching import remove_launch_files
from changeover.agents.registry import agent_named
from changeover.core.tasks import Session, Task
from changeover.state.layout import Layout
from changeover.state.proposals import pending_proposal
from changeover.state.run import Run, all_runs
from changeover.state.settings import Settings
from changeover.state.tasks import load_task
from changeover.system.files import list_folder, read_text

KILLED = "the run was killed"


def killed_runs(layout: Layout) -> list[Run]:
    """Return the runs whose supervisor died without clearing up, oldest first."""
    return [run for run in all_runs(layout) if not run.is_alive]


def work_left_by(run: Run) -> tuple[Task | None, str | None]:
    """Return a killed run's task, and the prompt that no model has replied to."""
    task = load_task(run.settings.layout, run.task_id)
    held, waiting = read_text(run.files.held_prompt_file), pending_proposal(run)
    if task and task.legs and task.legs[-1].ended_at is None:
        leg = task.legs[-1]
        session = leg.session or run.reported_session()
        if run.is_prompt_sent and reply_since(session, leg.started_at) not in (None, run.earlier_reply_at):
            held = None
        earlier_sessions = replace(task, legs=task.legs[:-1]).sessions
        if session and earlier_sessions and session not in earlier_sessions and _is_blank(session):
            # It never received the handoff. If it were resumed, only later events would be sent to it.
            session = None
        request = None if held and run.is_prompt_sent else leg.request
        task = task.with_last_leg(session=session, request=request, cause="failure", reason=KILLED)
    if waiting and waiting.prompt and not (held or "").endswith(waiting.prompt):
        held = "\n\n".join(filter(None, (held, waiting.prompt)))
    return task, held or None


def is_unfinished(task: Task | None, latest: Session | None) -> bool:
    """Whether the user has yet to move on from a killed run's task, given the worktree's latest session."""
    ours = [session.id for session in task.sessions] if task else []
    # A session with no reply in it is not new work: the run was launching it when it was killed.
    return bool(ours and latest and (latest.id in ours or not reply_since(latest, 0)))


def reply_since(session: Session | None, moment: float) -> float | None:
    """When a model last replied in `session`, if that was after `moment`."""
    replied_at = agent_named(session.agent).live.observe(session).reading.replied_at if session else None
    return replied_at if replied_at and replied_at > moment else None


def unreadable_runs(settings: Settings, task_id: str) -> list[Run]:
    """Return the killed runs whose `run.json` is lost. Their folders may still hold a prompt."""
    folders = (
        os.path.join(settings.layout.runs_folder, name) for name in list_folder(settings.layout.runs_folder)
    )
    runs = (Run(folder=folder, settings=settings, task_id=task_id) for folder in folders)
    return [
        r for r in runs if os.path.isdir(r.folder) and not (os.path.exists(r.files.run_file) or r.is_alive)
    ]


def salvage(run: Run) -> tuple[Task | None, str | None]:
    """Make sure that its agent is gone, and return its task with the prompt that no model has replied to."""
    from changeover.supervisor.carriers import remove_unused_session
    from changeover.supervisor.ending import end_orphans  # `status` would be slowed by loading psutil.

    end_orphans(run.folder)
    remove_launch_files(run.files)
    remove_unused_session(run.files)
    return work_left_by(run)


def discard(run: Run) -> None:
    import shutil  # It is slow to import, and `status` discards nothing.

    remove_launch_files(run.files)
    shutil.rmtree(run.folder, ignore_errors=True)


def _is_blank(session: Session) -> bool:
    agent = agent_named(session.agent)
    seen = agent.live.observe(session)
    return bool(agent.resumes) and not (seen.reading.replied_at or seen.reading.refusal or seen.gauge.fill)
