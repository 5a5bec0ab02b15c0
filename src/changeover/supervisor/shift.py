"""One agent's time at work: following it until it ends, or until the work has been taken from it.

The order of a switch is: write the handoff, record the intent, stop the agent, refresh the handoff.
A crash between any two steps leaves what `pickup` needs.
"""

import contextlib
import signal
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from changeover.agents.engine.hook_protocol import is_whole_as_text
from changeover.core import wording
from changeover.core.errors import OutOfQuotaError, UserError
from changeover.core.policy import Decision
from changeover.notify.notice import Notice
from changeover.redaction.secrets import redact
from changeover.state import proposals
from changeover.state.faults import describe, log_fault
from changeover.supervisor.journal import Journal
from changeover.supervisor.stage import Handoff, Stage
from changeover.supervisor.watch import DRAFT_PATIENCE_SECONDS, Watch
from changeover.system.keys import Sent

# Each poll costs about half a millisecond, and an idle run may use 0.5% of a core.
POLL_SECONDS = 0.15
HOW_TO_GO_ON = "The handoff is written; `changeover pickup` carries on."
_CTRL_C_ON_WINDOWS = 0xC000013A
_ENDED_BY_USER = (0, 128 + signal.SIGINT, -signal.SIGINT, _CTRL_C_ON_WINDOWS)


class FailedLaunch(Struct, frozen=True, kw_only=True):
    """The agent was switched to, and ended before it reached its model."""

    problem: str


class Shift:
    def __init__(
        self, stage: Stage, journal: Journal, watch: Watch, handoff: Handoff | None, *, wait: bool
    ) -> None:
        self._stage, self._journal, self._watch, self._wait = stage, journal, watch, wait
        self.handoff = handoff
        """The one that it began with, until another is written."""
        self._told: set[str] = set()
        self._waiting_since: float | None = None
        """The time of the refusal whose switch waits for the user to finish typing."""

    def follow(self) -> Decision | FailedLaunch | int:
        """Poll until the agent is gone. Returns the next move, or the run's exit status."""
        while True:
            status = self._watch.child.exit_status()
            with self._surviving("supervisor"):
                self._watch.observe()
            with self._surviving("supervisor"):
                if status is None and (move := self._poll()):
                    return move
            # The signal first: Ctrl-C and a closed terminal reach the agent too, which may be gone already.
            if received := self._stage.signal_received():
                self._stop()
                self._close("the run was stopped", resumable=True)
                return 128 + received
            if status is not None:
                return self._ended(status)
            self._stage.sleep(POLL_SECONDS)

    def _poll(self) -> Decision | None:
        if request := proposals.pending_proposal(self._journal.run):
            return self._serve(request)
        if self._watch.is_refused and not self._journal.run.headless:  # a headless agent is about to exit
            if self._waits_for_user():
                return None
            try:
                return self._after_refusal()
            except UserError as error:
                self._stage.tell(describe(error))
            finally:
                self._watch.is_refused = False
        elif self._watch.lingers:
            self._watch.child.stop()
        elif self._watch.is_between_turns() and (move := self._watch.decide("prompt")).action == "switch":
            self._prepare(move)
            return self._leave(move)
        return None

    def _waits_for_user(self) -> bool:
        """A refusal does not cut a sentence in two. Once sent, the prompt moves like any that is held."""
        if not self._watch.is_user_typing():
            return False
        if self._waiting_since != self._watch.refused_at:
            move = self._watch.decide("refusal")
            if not self._is_leaving(move):
                return False
            self._waiting_since = self._watch.refused_at
            if self._stage.typing().has_draft and move.action == "switch":
                self._stage.tell(f"{move.reason}. Finish your prompt: it goes to {move.target}.")
        return True

    def _is_leaving(self, move: Decision) -> bool:
        return move.action == "switch" or (move.action == "wait" and self._wait)

    def _serve(self, request: proposals.Proposal) -> Decision | None:
        journal, chain = self._journal, self._journal.run.settings.chain
        try:
            if request.model and all(model.name != request.model.name for model in chain):
                journal.publish(settings=replace(journal.run.settings, chain=[*chain, request.model]))
            move = self._watch.decide(request.moment, request)
            if move.action == "switch":
                self._prepare(move, request.prompt)
        except Exception as error:
            self._report("switch", error)
            move = Decision(action="stay", reason=describe(error))
        if not journal.answer(request, move):
            return None
        # A hook that is killed before it has answered lets its prompt through.
        proposals.await_receipt(journal.run, request, self._stage.sleep)
        return self._leave(move)

    def _after_refusal(self) -> Decision | None:
        try:
            move = self._watch.decide("refusal")
            self._prepare(move)
        except Exception as error:
            log_fault("switch", error)
            name = self._journal.run.current
            reason = f"{name} hit its usage limit, but the work was not moved: {describe(error)}"
            self._stage.notify(Notice(kind="error", reason=reason, source=name))
            raise UserError(reason) from error
        if self._is_leaving(move):
            return self._leave(move, self._watch.sent_since_refusal())
        hint = (
            "" if move.action == "wait" else " The handoff is written; `changeover switch` moves the work on."
        )
        self._stage.tell(f"{with_reset(move, self._stage.now())}.{hint}")
        self._stage.notify(Notice.about("error", move, self._journal.run.current))
        return None

    def _prepare(self, move: Decision, prompt: str | None = None) -> None:
        """Everything that can fail comes first, while the agent is still there to fall back on."""
        task = self._journal.task.with_last_leg(**self._standing())
        target = move.target if move.action == "switch" else None
        self.handoff = self._stage.write_handoff(task, move.reason, target, prompt or self._journal.request)

    def _leave(self, move: Decision, unheard: Sent | None = None) -> Decision:
        """`unheard` is what the user sent after a refusal, if no hook has brought it to us."""
        journal = self._journal
        details = self._standing()
        journal.end_leg(self._stage.now(), move.cause, move.reason, **details)
        held = journal.request
        self._stop()
        self._settle_typing(move, unheard if journal.request == held else None)
        if self._watch.child.session is None:
            self._stage.tell(
                f"No session of {journal.run.current} was found, so the handoff has nothing from it."
            )
        with self._surviving("switch"):  # the first handoff will do
            target = move.target if move.action == "switch" else None
            self.handoff = self._stage.write_handoff(
                journal.task, move.reason, target, journal.request, again=True
            )
        return move

    def _settle_typing(self, move: Decision, unheard: Sent | None) -> None:
        """Carry what the user typed, or say that it was lost. A draft in progress moves to the next agent."""
        is_abandoned = self._stage.now() - self._stage.typing().last_key_at >= DRAFT_PATIENCE_SECONDS
        lost = [self._stage.take_draft()] if is_abandoned or move.action == "wait" else []
        if unheard and is_whole_as_text(unheard.text):  # such as one typed into the agent's limit dialog
            if unheard.is_exact:
                with self._surviving("switch"):
                    self._journal.hold_too(unheard.text)
            else:
                lost.append(unheard.text)
        for text in filter(None, lost):
            self._stage.tell(f"your unsent draft was lost. It read: {redact(text)}", lasting=True)

    def _stop(self) -> None:
        """End the agent, name the jobs that ended too, and keep a prompt that its hook was asking about."""
        if jobs := self._watch.child.stop():
            self._journal.note_ended_jobs(jobs)
            commands = ", ".join(f"`{command}`" for command in jobs)
            self._stage.tell(f"ended with {self._journal.run.current}: {commands}.", lasting=True)
        with self._surviving("switch"):
            if late := proposals.pending_proposal(self._journal.run):
                if late.prompt:
                    self._journal.hold_too(late.prompt)
                proposals.settle(
                    self._journal.run, late, Decision(action="stay", reason="the agent has ended")
                )

    def _ended(self, status: int) -> Decision | FailedLaunch | int:
        journal, name = self._journal, self._journal.run.current
        by_user = status in _ENDED_BY_USER
        if self._watch.is_refused and (journal.run.headless or not by_user):
            self._stop()
            if move := self._after_refusal():
                return move
            journal.end_leg(self._stage.now(), "refusal", f"{name} hit its usage limit", **self._standing())
            return OutOfQuotaError.exit_status
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        if not by_user and not self._watch.has_begun and journal.run.switched_at is not None:
            self._stop()
            return FailedLaunch(problem=self._watch.child.error or f"it {how}")
        self._watch.child.finish()
        if not by_user:
            self._stop()
        self._close(f"{name} {how}" if status else "the session ended", resumable=not by_user)
        return 128 - status if status < 0 else status

    def _close(self, reason: str, *, resumable: bool) -> None:
        journal = self._journal
        journal.end_leg(self._stage.now(), "failure" if resumable else "exit", reason, **self._standing())
        has_work = self._watch.has_begun or self.handoff is not None
        if has_work and (resumable or journal.request):
            self._stage.write_handoff(journal.task, reason, None, journal.request)
            self._stage.tell(f"{reason}. {HOW_TO_GO_ON}")
            self._stage.notify(Notice(kind="error", reason=reason, source=journal.run.current))

    def _standing(self) -> dict[str, object]:
        run, now = self._journal.run, self._stage.now()
        windows = run.settings.standing(run.model, now).windows if run.model else ()
        read_only = self._watch.memo.read_only
        return {
            "band": self._watch.band,
            "used_percent": max((window.used_percent for window in windows), default=None),
            "read_only": self._watch.child.is_read_only() if read_only is None else read_only,
        }

    @contextlib.contextmanager
    def _surviving(self, where: str) -> Iterator[None]:
        """The work must outlive any fault of ours."""
        try:
            yield
        except Exception as error:
            self._report(where, error)

    def _report(self, where: str, error: Exception) -> None:
        line = describe(error)
        # The same fault comes again at every poll, each time with another draft's name in it.
        fault = f"{where} {getattr(error, 'strerror', None) or line}"
        if fault not in self._told:
            self._told.add(fault)
            log_fault(where, error)
            self._stage.tell(line)


def with_reset(move: Decision, now: float) -> str:
    return move.reason + wording.reset_note(move.until, now, move.waits_for)
