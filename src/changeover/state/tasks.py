"""Saving and finding tasks."""

import os
import time
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from changeover.core.tasks import Leg, Session, Task
from changeover.state.layout import TASKS_FOLDER, Layout, owner_file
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


def task_files(project_folders: Iterable[str], since: float = 0) -> list[str]:
    """List the files of these projects' tasks, the one that changed last first. None is opened."""
    dated = []
    for folder in project_folders:
        for path in _task_files_in(folder):
            if (stamp := files.stamp(path)) and stamp[0] >= since * 1e9:
                dated.append((stamp[0], path))
    return [path for _, path in sorted(dated, reverse=True)]


def load_tasks(paths: Iterable[str]) -> Iterator[tuple[str, Task]]:
    """Yield the task in each file, after the state folder of its project."""
    for path in paths:
        if (task := files.load_value(path, Task)) and task.legs:
            yield os.path.dirname(os.path.dirname(path)), task


def tasks_starting_with(layout: Layout, start: str) -> Iterator[tuple[str, Task]]:
    """Find the tasks of any project whose id, or its short form, begins with `start`."""
    paths = (path for folder in layout.project_folders() for path in _task_files_in(folder))
    return load_tasks(path for path in paths if is_named_by(os.path.basename(path), start))


def short_id(full_id: str) -> str:
    """Return the random end of a task's or a run's id. Its start is a date, which many share."""
    return full_id.rpartition("-")[2]


def is_named_by(full_id: str, start: str) -> bool:
    return full_id.startswith(start.lower()) or short_id(full_id).startswith(start.lower())


def _task_files_in(project_folder: str) -> list[str]:
    folder = os.path.join(project_folder, TASKS_FOLDER, "")
    return [folder + name for name in files.list_folder(folder) if name.endswith(".json")]


def task_of(layout: Layout, session: Session, now: float) -> Task:
    """The task that `session` belongs to, or else a new, unsaved one with that session as its only leg."""
    if found := task_with_session([layout.project_folder], session):
        return found[1]
    return replace(new_task(now), legs=[Leg(model=session.agent, started_at=now, session=session)])


def task_with_session(project_folders: Iterable[str], session: Session) -> tuple[str, Task] | None:
    """Find the task that `session` belongs to, in the first of these projects that has one."""
    for folder in project_folders:
        task_id = files.read_text(owner_file(folder, session.agent, session.id)) or ""
        paths = [os.path.join(folder, TASKS_FOLDER, f"{task_id}.json")]
        for _, task in load_tasks(paths if task_id.replace("-", "").isalnum() else []):
            has_moved = any(each.id == session.id and not os.path.exists(each.path) for each in task.sessions)
            return folder, task.with_session(session) if has_moved else task
    return None


def move_task(task: Task, source: Layout, target: Layout) -> None:
    """Give a task, with its guardrails and its set-up, to another project."""
    for file_of in (Layout.guardrails_file, Layout.origin_file, Layout.changes_file):
        if (content := files.read_text(file_of(source, task.id))) is not None:
            files.write_atomically(file_of(target, task.id), content, durable=True)
    for session in task.sessions:
        files.write_atomically(target.owner_file(session.agent, session.id), task.id)
    save_task(target, task)
    files.remove(source.task_file(task.id))
