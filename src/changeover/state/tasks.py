"""Saving and finding tasks."""

import os
import time

from msgspec.structs import replace

from changeover.core.tasks import Leg, Session, Task
from changeover.state.layout import Layout
from changeover.system import files


def new_task(now: float) -> Task:
    """Return an empty task, with an id that sorts by time."""
    return Task(id=f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{os.urandom(3).hex()}")


def save_task(layout: Layout, task: Task) -> None:
    files.save_document(layout.task_file(task.id), task, durable=True)
    if task.legs and (session := task.legs[-1].session):
        files.write_atomically(layout.owner_file(session.agent, session.id), task.id)


def load_task(layout: Layout, task_id: str) -> Task | None:
    return files.load_value(layout.task_file(task_id), Task)


def all_tasks(layout: Layout) -> list[Task]:
    """Return the project's tasks, oldest first."""
    ids = (name.removesuffix(".json") for name in files.list_folder(layout.tasks_folder))
    return [task for task_id in ids if (task := load_task(layout, task_id))]


def task_of(layout: Layout, session: Session, now: float) -> Task:
    """The task that `session` belongs to, or else a new, unsaved one with that session as its only leg."""
    task_id = files.read_text(layout.owner_file(session.agent, session.id))
    known = load_task(layout, task_id) if task_id and task_id.replace("-", "").isalnum() else None
    return known or replace(new_task(now), legs=[Leg(model=session.agent, started_at=now, session=session)])
