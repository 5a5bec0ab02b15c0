"""What a killed supervisor left behind."""

import os
import shutil

from changeover.agents.launching import remove_outside_file
from changeover.agents.registry import agent_named
from changeover.readings.stored import checked
from changeover.runs.requests import pending_request
from changeover.runs.run import Run, all_runs
from changeover.settings import Settings
from changeover.storage.files import list_folder, load_document, read_text
from changeover.storage.layout import Layout
from changeover.supervisor.reaper import end_agents_of
from changeover.tasks import Session, Task


def killed_runs(layout: Layout) -> list[Run]:
    """Oldest first."""
    return [run for run in all_runs(layout) if not run.is_alive]


def unreadable_runs(settings: Settings, task_id: str) -> list[Run]:
    """Killed runs whose own record is lost. Their prompts are not."""
    folders = (
        os.path.join(settings.layout.runs_folder, name) for name in list_folder(settings.layout.runs_folder)
    )
    runs = (Run(folder=folder, settings=settings, task_id=task_id) for folder in folders)
    return [
        r for r in runs if os.path.isdir(r.folder) and not (os.path.exists(r.files.run_file) or r.is_alive)
    ]


def salvage(run: Run) -> tuple[Task | None, str | None]:
    """Make sure that its agent is gone, and return its task with the prompt that no model has replied to."""
    end_agents_of(run.folder)
    remove_outside_file(run.files)
    task = load_document(run.settings.layout.task_file(run.task_id), lambda f: checked(Task.from_json(f)))
    held, waiting = read_text(run.files.held_prompt_file), pending_request(run)
    if task and task.legs and task.legs[-1].ended_at is None:
        leg = task.legs[-1]
        session = leg.session or run.reported_session()
        if run.is_prompt_sent and reply_since(session, leg.started_at) not in (None, run.earlier_reply_at):
            held = None
        earlier_sessions = task.replace(legs=task.legs[:-1]).sessions
        if session and earlier_sessions and session not in earlier_sessions and _is_blank(session):
            session = None  # resumed, it would be taken to know the handoff that it never got
        request = None if held and run.is_prompt_sent else leg.request
        task = task.with_last_leg(
            session=session, request=request, cause="failure", reason="the run was killed"
        )
    if waiting and waiting.prompt and not (held or "").endswith(waiting.prompt):
        held = "\n\n".join(filter(None, (held, waiting.prompt)))
    return task, held or None


def reply_since(session: Session | None, moment: float) -> float | None:
    """When a model last replied in `session`, if that was after `moment`."""
    replied_at = agent_named(session.agent).live.observe(session).reading.replied_at if session else None
    return replied_at if replied_at and replied_at > moment else None


def _is_blank(session: Session) -> bool:
    agent = agent_named(session.agent)
    seen = agent.live.observe(session)
    return bool(agent.resumes) and not (seen.reading.replied_at or seen.reading.refusal or seen.gauge.fill)


def discard(run: Run) -> None:
    remove_outside_file(run.files)
    shutil.rmtree(run.folder, ignore_errors=True)
