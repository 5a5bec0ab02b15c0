"""What a killed supervisor left behind."""

import shutil

from changeover.agents.registry import agent_named
from changeover.runs.requests import pending_request
from changeover.runs.run import Run, all_runs
from changeover.storage.files import read_text
from changeover.storage.layout import Layout
from changeover.supervisor.reaper import end_agents_of
from changeover.tasks import Task, load_task


def killed_runs(layout: Layout) -> list[Run]:
    """Oldest first."""
    return [run for run in all_runs(layout) if not run.is_alive]


def salvage(run: Run) -> tuple[Task | None, str | None]:
    """Make sure that its agent is gone, and return its task with the prompt that no model has replied to."""
    end_agents_of(run.folder)
    task = load_task(run.settings.layout, run.task_id)
    held, waiting = read_text(run.files.held_prompt_file), pending_request(run)
    if task and task.legs and task.legs[-1].ended_at is None:
        leg = task.legs[-1]
        session = leg.session or run.reported_session()
        replied_at = session and agent_named(session.agent).live.observe(session).reading.replied_at
        if leg.request and replied_at and replied_at > leg.started_at:
            held = None
        request = None if held else leg.request
        task = task.with_last_leg(
            session=session, request=request, cause="failure", reason="the run was killed"
        )
    prompts = dict.fromkeys(filter(None, (held, waiting.prompt if waiting else None)))
    return task, "\n\n".join(prompts) or None


def discard(run: Run) -> None:
    shutil.rmtree(run.folder, ignore_errors=True)
