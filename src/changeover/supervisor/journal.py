"""The run's state and its task, kept on disk at every step so that a crash leaves something to pick up."""

import contextlib
import shutil
from typing import Any

from changeover.redaction.secrets import redact
from changeover.runs.run import Run
from changeover.storage import files
from changeover.tasks import Leg, Session, Task, new_task, save_task, task_of


class Journal:
    def __init__(self, run: Run, task: Task, request: str | None) -> None:
        self.run, self.task = run, task
        self.request = request
        """The user's prompt, verbatim, for as long as no model has replied to it."""
        self._layout = run.settings.layout

    @property
    def leg(self) -> Leg:
        return self.task.legs[-1]

    def publish(self, **changes: Any) -> None:
        self.run = self.run.replace(**changes)
        self.run.save()

    def hold(self, request: str | None) -> None:
        if request is None:
            files.remove(self.run.files.held_prompt_file)
        else:
            files.write_atomically(self.run.files.held_prompt_file, request, durable=True)
        self.request = request

    def clear_delivery(self) -> None:
        shutil.rmtree(self.run.files.delivery_folder, ignore_errors=True)

    def begin_leg(self, model: str, now: float, resume: Session | None, *, carried: bool) -> None:
        request = redact(self.request) if carried and self.request else None
        leg = Leg(model=model, started_at=now, session=resume, request=request)
        self._save(self.task.replace(legs=[*self.task.legs, leg]))

    def end_leg(self, now: float, cause: str | None, reason: str, **details: Any) -> None:
        if self.request is not None:
            details["request"] = None  # nobody answered it here, so it opens the next leg
        self._save(self.task.with_last_leg(ended_at=now, cause=cause, reason=redact(reason), **details))

    def bind(self, session: Session, now: float) -> None:
        """The agent has `session` open. After `/clear` or `/resume` that means another task."""
        leg = self.leg
        is_same = leg.session is None or leg.session.id == session.id
        earlier = task_of(self._layout, session, now)
        is_known = earlier.legs[-1].started_at != now
        if is_same and (len(self.task.legs) > 1 or not is_known):
            self._save(self.task.with_last_leg(session=session))
            return
        self.end_leg(now, "exit", "the user opened another session")
        task = earlier if is_known else new_task(now)
        self._save(task.replace(legs=[*task.legs, Leg(model=leg.model, started_at=now, session=session)]))
        self.publish(task_id=task.id)

    def close(self) -> None:
        """The held prompt's file goes with the run, so one that is still unanswered stays with the task."""
        if self.task.legs:
            self._save(self.task.replace(unanswered=self.request and redact(self.request)))

    def last_stay(self, model: str) -> Leg | None:
        return next((leg for leg in reversed(self.task.legs) if leg.model == model and leg.session), None)

    def _save(self, task: Task) -> None:
        self.task = task
        # With a full disk the run goes on from memory. The handoff, which must be written, reports it.
        with contextlib.suppress(OSError):
            save_task(self._layout, task)
