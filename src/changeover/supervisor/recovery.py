"""Clearing up after a killed supervisor."""

import os
import shutil

from changeover.agents.engine.launching import remove_outside_file
from changeover.core.tasks import Task
from changeover.state.run import Run
from changeover.state.settings import Settings
from changeover.supervisor.ending import end_orphans
from changeover.supervisor.remains import remains_of
from changeover.system.files import list_folder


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
    end_orphans(run.folder)
    remove_outside_file(run.files)
    return remains_of(run)


def discard(run: Run) -> None:
    remove_outside_file(run.files)
    shutil.rmtree(run.folder, ignore_errors=True)
