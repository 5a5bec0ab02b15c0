"""A task is the work. It spans sessions, and each stay in one of them is a leg."""

from __future__ import annotations

import os
import time

from changeover.record import Record
from changeover.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from changeover.storage.layout import Layout


class Session(Record):
    """One conversation of one agent."""

    agent: str
    id: str
    path: str
    """Where its agent keeps it: the transcript, or the database that holds it."""


class Leg(Record):
    model: str
    started_at: float
    session: Session | None = None
    """None until the agent has said which session it opened."""
    request: str | None = None
    """The held prompt that opened this leg, redacted. Its transcript shows only our launch line."""
    ended_at: float | None = None
    cause: str | None = None
    """Why it ended: a `policy.Cause`, `exit` or `failure`."""
    reason: str | None = None
    """The same, as a sentence."""
    used_percent: float | None = None
    band: str | None = None
    read_only: bool = False
    folder: str | None = None
    """Where its agent was started."""
    ended_jobs: Sequence[str] = ()
    """The commands, redacted, that were still running and ended with the agent."""


class Task(Record):
    id: str
    legs: Sequence[Leg] = ()
    unanswered: str | None = None
    """A prompt, redacted, that the last run ended without getting a reply to."""

    @property
    def sessions(self) -> list[Session]:
        """Each session once, in the order in which the task first reached it."""
        return list({(s.agent, s.id): s for leg in self.legs if (s := leg.session)}.values())

    def model_before(self, model: str | None) -> str | None:
        """The last model other than `model` that had the work."""
        return next((leg.model for leg in reversed(self.legs) if leg.model != model and leg.session), None)

    def with_last_leg(self, **changes: object) -> Task:
        return self.replace(legs=[*self.legs[:-1], self.legs[-1].replace(**changes)])


def new_task(now: float) -> Task:
    """Ids sort by time."""
    return Task(id=f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{os.urandom(3).hex()}")


def save_task(layout: Layout, task: Task) -> None:
    files.save_document(layout.task_file(task.id), vars(task), durable=True)
    if task.legs and (session := task.legs[-1].session):
        files.write_atomically(layout.owner_file(session.agent, session.id), task.id)


def load_task(layout: Layout, task_id: str) -> Task | None:
    return files.load_document(layout.task_file(task_id), Task.from_json)


def all_tasks(layout: Layout) -> list[Task]:
    """Oldest first."""
    ids = (name.removesuffix(".json") for name in files.list_folder(layout.tasks_folder))
    return [task for task_id in ids if (task := load_task(layout, task_id))]


def task_of(layout: Layout, session: Session, now: float) -> Task:
    """The task that `session` belongs to, or else a new, unsaved one with that session as its only leg."""
    task_id = files.read_text(layout.owner_file(session.agent, session.id))
    known = load_task(layout, task_id) if task_id and task_id.replace("-", "").isalnum() else None
    return known or new_task(now).replace(legs=[Leg(model=session.agent, started_at=now, session=session)])
