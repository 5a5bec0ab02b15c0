"""The run's state and its task, kept on disk at every step so that a crash leaves something to pick up."""

import contextlib
import shutil
from typing import Any

from msgspec.structs import replace

from changeover.core.errors import UserError
from changeover.core.policy import Decision
from changeover.core.tasks import Leg, Session, Task
from changeover.redaction.secrets import redact
from changeover.state.proposals import Proposal, settle
from changeover.state.run import Run
from changeover.state.tasks import new_task, save_task, task_of
from changeover.supervisor.stage import Briefing
from changeover.system import files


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
        self.run = replace(self.run, **changes)
        self.run.save()

    def hold(self, request: str | None) -> None:
        """Keep `request` for the next launch."""
        if self.run.is_prompt_sent and request is not None:
            self.publish(is_prompt_sent=False)
        self._write_prompt(request)
        self.request = request

    def answer(self, request: Proposal, move: Decision) -> bool:
        """Give `move` as the verdict. Returns whether the switch is on, and the prompt therefore held."""
        earlier, was_sent, is_on = self.request, self.run.is_prompt_sent, False
        try:
            if move.action == "switch" and request.prompt:
                self.hold(request.prompt)
            is_on = settle(self.run, request, move).action == "switch"
        finally:
            if not is_on and (self.request, self.run.is_prompt_sent) != (earlier, was_sent):
                self.request, self.run = earlier, replace(self.run, is_prompt_sent=was_sent)
                self._write_prompt(earlier)
                self.run.save()
        return is_on

    def hold_too(self, prompt: str) -> None:
        """Add `prompt` to the one that is held. Memory is updated first, so a failed write cannot lose it."""
        self.request = "\n\n".join(filter(None, (self.request, prompt)))
        self.hold(self.request)

    def release(self) -> None:
        """The agent has replied, so nothing that its launch carried is kept."""
        self.request = None
        with contextlib.suppress(OSError):  # after a crash, `pickup` would see the reply for itself
            self._write_prompt(None)
        shutil.rmtree(self.run.files.delivery_folder, ignore_errors=True)

    def begin_leg(self, briefing: Briefing, now: float) -> None:
        files.remove(self.run.files.session_file)  # after a crash it would pass for the new leg's
        request = redact(self.request) if briefing.handoff and self.request else None
        leg = Leg(model=briefing.model, started_at=now, session=briefing.resume, request=request)
        legs = [*self.task.legs, replace(leg, read_only=briefing.read_only, folder=briefing.folder)]
        self._save(replace(self.task, legs=legs, unanswered=None))

    def end_leg(self, now: float, cause: str | None, reason: str, **details: Any) -> None:
        if self.request is not None and self.run.is_prompt_sent:
            details["request"] = None  # nobody answered it here, so it opens the next leg
        self._save(self.task.with_last_leg(ended_at=now, cause=cause, reason=redact(reason), **details))

    def note_ended_jobs(self, commands: list[str]) -> None:
        self._save(self.task.with_last_leg(ended_jobs=commands))

    def bind(self, session: Session, now: float) -> None:
        """The agent has `session` open. After `/clear` or `/resume` that means another task."""
        leg = self.leg
        if model := self.run.model:
            with contextlib.suppress(OSError):
                self.run.settings.ledger.note_payer(session.agent, session.id, model.account)
        is_same = leg.session is None or leg.session.id == session.id
        earlier = self.task
        with contextlib.suppress(OSError, UserError):  # a task that cannot be read cannot be gone on with
            earlier = task_of(self._layout, session, now)
        is_known = earlier.legs[-1].started_at != now and earlier.id != self.task.id
        if is_same and (len(self.task.legs) > 1 or not is_known):
            self._save(self.task.with_last_leg(session=session))
            return
        self.end_leg(now, "exit", "the user opened another session")
        task = earlier if is_known else new_task(now)
        self._save(
            replace(
                task,
                legs=[*task.legs, Leg(model=leg.model, started_at=now, session=session, folder=leg.folder)],
            )
        )
        self.publish(task_id=task.id)

    def close(self) -> bool:
        """Leave a prompt that is still unanswered with the task. Returns False if that was not written."""
        task = replace(self.task, unanswered=self.request and redact(self.request))
        return not task.legs or self._save(task)

    def last_stay(self, model: str) -> Leg | None:
        return next((leg for leg in reversed(self.task.legs) if leg.model == model and leg.session), None)

    def _write_prompt(self, prompt: str | None) -> None:
        if prompt is None:
            files.remove(self.run.files.held_prompt_file)
        else:
            files.write_atomically(self.run.files.held_prompt_file, prompt, durable=True)

    def _save(self, task: Task) -> bool:
        self.task = task
        # With a full disk the run goes on from memory. The handoff, which must be written, reports it.
        with contextlib.suppress(OSError):
            save_task(self._layout, task)
            return True
        return False
