"""The run's state and its task, kept on disk at every step so that a crash leaves something to pick up."""

import contextlib
import shutil
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from changeover.core.decisions import Decision
from changeover.core.errors import UserError
from changeover.core.tasks import Leg, Session, Task
from changeover.redaction.secrets import redact
from changeover.state.proposals import Proposal, settle
from changeover.state.run import Run
from changeover.state.tasks import new_task, save_task, task_of
from changeover.supervisor.machine import LaunchPlan
from changeover.system import files


class RunStore:
    """The supervisor changes its run, its task and the held prompt only through this."""

    def __init__(
        self,
        run: Run,
        task: Task,
        held_prompt: str | None,
        on_saved: Callable[[Task], None] = lambda task: None,
    ) -> None:
        self._on_saved = on_saved
        self.run, self.task = run, task
        self.held_prompt = held_prompt
        """The user's prompt, verbatim, for as long as no model has replied to it."""
        self._layout = run.settings.layout

    @property
    def leg(self) -> Leg:
        return self.task.legs[-1]

    def publish(self, **changes: Any) -> None:
        """Change the run, and save it where hooks and commands read it."""
        self.run = replace(self.run, **changes)
        self.run.save()

    def hold(self, held_prompt: str | None) -> None:
        """Keep `held_prompt` for the next launch."""
        if self.run.is_prompt_sent and held_prompt is not None:
            self.publish(is_prompt_sent=False)
        self._write_prompt(held_prompt)
        self.held_prompt = held_prompt

    def answer(self, proposal: Proposal, decision: Decision) -> bool:
        """Give `decision` as the verdict. Returns whether the switch is on, and the prompt therefore held."""
        earlier, was_sent, is_on = self.held_prompt, self.run.is_prompt_sent, False
        try:
            if decision.action == "switch" and proposal.prompt:
                self.hold(proposal.prompt)
            is_on = settle(self.run, proposal, decision).action == "switch"
        finally:
            if not is_on and (self.held_prompt, self.run.is_prompt_sent) != (earlier, was_sent):
                self.held_prompt, self.run = earlier, replace(self.run, is_prompt_sent=was_sent)
                self._write_prompt(earlier)
                self.run.save()
        return is_on

    def hold_too(self, prompt: str) -> None:
        """Add `prompt` to the one that is held. Memory is updated first, so a failed write cannot lose it."""
        self.held_prompt = "\n\n".join(filter(None, (self.held_prompt, prompt)))
        self.hold(self.held_prompt)

    def release(self) -> None:
        """Forget the held prompt and delete the delivered files, now that the model has replied."""
        self.held_prompt = None
        with contextlib.suppress(OSError):  # `pickup` checks for a reply before it uses the file.
            self._write_prompt(None)
        shutil.rmtree(self.run.files.delivery_folder, ignore_errors=True)

    def begin_leg(self, plan: LaunchPlan, now: float) -> None:
        files.remove(self.run.files.session_file)  # After a crash it would be taken for the new leg's.
        request = redact(self.held_prompt) if plan.handoff and self.held_prompt else None
        leg = Leg(model=plan.model, started_at=now, session=plan.resume, request=request)
        legs = [*self.task.legs, replace(leg, read_only=plan.read_only, folder=plan.folder)]
        self._save(replace(self.task, legs=legs, unanswered=None))

    def end_leg(self, now: float, cause: str | None, reason: str, **details: Any) -> None:
        if self.held_prompt is not None and self.run.is_prompt_sent:
            details["request"] = None  # No model answered it here, so it opens the next leg instead.
        self._save(self.task.with_last_leg(ended_at=now, cause=cause, reason=redact(reason), **details))

    def drop_leg(self) -> None:
        """Forget the last leg, which is about to begin again in another way."""
        self._save(replace(self.task, legs=self.task.legs[:-1]))

    def forget_session(self, session: Session | None) -> None:
        """The last leg's session has been deleted, if it is this one."""
        if session and self.leg.session and self.leg.session.id == session.id:
            self._save(self.task.with_last_leg(session=None))

    def note_ended_jobs(self, commands: list[str]) -> None:
        self._save(self.task.with_last_leg(ended_jobs=commands))

    def bind(self, session: Session, now: float) -> None:
        """Record the session that the agent has open. After `/clear` or `/resume`, change to its task."""
        leg = self.leg
        if model := self.run.model:
            with contextlib.suppress(OSError):
                self.run.settings.ledger.note_payer(session.agent, session.id, model.account)
        is_same = leg.session is None or leg.session.id == session.id
        earlier = self.task
        with contextlib.suppress(OSError, UserError):  # An unreadable task is replaced by a new one.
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
        task = replace(self.task, unanswered=self.held_prompt and redact(self.held_prompt))
        return not task.legs or self._save(task)

    def _write_prompt(self, prompt: str | None) -> None:
        if prompt is None:
            files.remove(self.run.files.held_prompt_file)
        else:
            files.write_atomically(self.run.files.held_prompt_file, prompt, durable=True)

    def _save(self, task: Task) -> bool:
        self.task = task
        self._on_saved(task)
        # With a full disk the run goes on from memory. The user is told when the next handoff fails.
        with contextlib.suppress(OSError):
            save_task(self._layout, task)
            return True
        return False
