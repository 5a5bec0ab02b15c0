"""The supervisor: launch an agent, watch it, carry the work to the next, until the work is done.

Two agents never run at once. The order of a switch is: write the handoff, record the intent, stop the
agent, refresh the handoff, launch. A crash between any two steps leaves what `pickup` needs.
"""

import contextlib
import signal
from collections.abc import Iterator

from changeover.errors import OutOfQuotaError, UserError
from changeover.notify.notice import Notice
from changeover.policy import WAIVED, Decision, decide, left_after, may_resume, next_model
from changeover.readings import wording
from changeover.readings.limits import Reading
from changeover.runs import requests
from changeover.storage.faults import describe, log_fault
from changeover.supervisor.journal import Journal
from changeover.supervisor.stage import Briefing, Handoff, Stage
from changeover.supervisor.watch import Watch

POLL_SECONDS = 0.1
# Short naps by the wall clock, so that a laptop that sleeps through a reset goes on when it wakes.
_NAP_SECONDS = 0.5
_RELAUNCH_SECONDS = 15 * 60
_HOW_TO_GO_ON = "The handoff is written; `changeover pickup` carries on."
_ENDED_BY_USER = (0, 128 + signal.SIGINT, -signal.SIGINT)


class Supervisor:
    def __init__(self, stage: Stage, journal: Journal, *, wait: bool, handoff: Handoff | None = None) -> None:
        self._stage, self._journal, self._wait, self._handoff = stage, journal, wait, handoff
        self._origin = journal.run
        """The run as it was when the work last left a model. A failed launch starts again from there."""
        self._failed: list[str] = []
        """The models that have failed to launch since then."""
        self._told: set[str] = set()

    def supervise(self, move: Decision) -> int:
        """Carry out `move` and all that follows. Returns the exit status."""
        while True:
            if move.action == "wait":
                move = self._await_reset(move)
            if received := self._stage.signal_received():
                if self._handoff:
                    self._stage.tell(f"the run was stopped. {_HOW_TO_GO_ON}")
                return 128 + received
            try:
                watch = self._launch(move)
            except (UserError, OSError) as error:
                move = self._instead_of(move, describe(error))
                continue
            try:
                outcome = self._follow(watch, move)
            except BaseException:
                watch.child.stop()
                raise
            if isinstance(outcome, int):
                return outcome
            move = outcome

    def _launch(self, move: Decision) -> Watch:
        stage, journal, now = self._stage, self._journal, self._stage.now()
        assert move.target
        stay = None if move.fresh else journal.last_stay(move.target)
        resume = stay.session if stay and may_resume(stay.band) else None
        briefing = Briefing(
            model=move.target,
            request=journal.request,
            resume=resume if resume and stage.can_resume(resume) else None,
            read_only=bool(journal.task.legs) and journal.leg.read_only,
        )
        if self._handoff:
            briefing = briefing.replace(handoff=self._handoff.for_delivery(briefing.resume))
        left = left_after(self._origin.situation("start", now), move, journal.run.settings.rules, now)
        switched_at = now if self._origin.current else None
        earlier = stage.last_reading(briefing.resume) if briefing.resume else Reading(source="transcript")
        journal.publish(
            current=move.target,
            left=left,
            switched_at=switched_at,
            waiting_until=None,
            is_prompt_sent=True,
            earlier_reply_at=earlier.replied_at,
        )
        journal.begin_leg(briefing, now)
        if move.cause == "user" and (model := journal.run.model):
            # The user's choice stands: a threshold that it is already past does not send the work away.
            standing = journal.run.settings.standing(model, now)
            full = standing.at_or_over(journal.run.settings.rules.switch_percent, now)
            journal.run.settings.ledger.mark(model.account, [window.name for window in full], WAIVED)
        if move.reason:
            stage.tell(
                f"{self._with_reset(move)}. {'Back to' if briefing.resume else 'Over to'} {move.target}."
            )
        watch = Watch(stage, journal, stage.start(journal.run, briefing), earlier)
        if self._origin.current:
            stage.notify(
                Notice.about("return" if move.cause == "return" else "switch", move, self._origin.current)
            )
        return watch

    def _follow(self, watch: Watch, arrival: Decision) -> Decision | int:
        """Poll until the agent is gone. Returns the next move, or the run's exit status."""
        while True:
            status = watch.child.exit_status()
            with self._surviving("supervisor"):
                watch.observe()
            with self._surviving("supervisor"):
                if status is None and (move := self._poll(watch)):
                    return move
            # The signal first: Ctrl-C and a closed terminal reach the agent too, which may be gone already.
            if received := self._stage.signal_received():
                self._stop(watch)
                self._close(watch, "the run was stopped", resumable=True)
                return 128 + received
            if status is not None:
                return self._ended(watch, status, arrival)
            self._stage.sleep(POLL_SECONDS)

    def _poll(self, watch: Watch) -> Decision | None:
        if request := requests.pending_request(self._journal.run):
            return self._serve(watch, request)
        if watch.is_refused and not self._journal.run.headless:  # a headless agent is about to exit
            watch.is_refused = False
            try:
                return self._after_refusal(watch)
            except UserError as error:
                self._stage.tell(describe(error))
        elif watch.lingers:
            watch.child.stop()
        elif watch.is_between_turns() and (move := watch.decide("prompt")).action == "switch":
            self._prepare(watch, move)
            return self._leave(watch, move)
        return None

    def _serve(self, watch: Watch, request: requests.Request) -> Decision | None:
        journal, chain = self._journal, self._journal.run.settings.chain
        try:
            if request.model and all(model.name != request.model.name for model in chain):
                journal.publish(settings=journal.run.settings.replace(chain=[*chain, request.model]))
            move = watch.decide(request.moment, request)
            if move.action == "switch":
                self._prepare(watch, move, request.prompt)
        except Exception as error:
            self._report("switch", error)
            move = Decision(action="stay", reason=describe(error))
        if not journal.answer(request, move):
            return None
        # A hook that is killed before it has answered lets its prompt through.
        requests.await_receipt(journal.run, request, self._stage.sleep)
        return self._leave(watch, move)

    def _after_refusal(self, watch: Watch) -> Decision | None:
        try:
            move = watch.decide("refusal")
            self._prepare(watch, move)
        except Exception as error:
            log_fault("switch", error)
            name = self._journal.run.current
            reason = f"{name} hit its usage limit, but the work was not moved: {describe(error)}"
            self._stage.notify(Notice(kind="error", reason=reason, source=name))
            raise UserError(reason) from error
        if move.action == "switch" or (move.action == "wait" and self._wait):
            return self._leave(watch, move)
        hint = (
            "" if move.action == "wait" else " The handoff is written; `changeover switch` moves the work on."
        )
        self._stage.tell(f"{self._with_reset(move)}.{hint}")
        self._stage.notify(Notice.about("error", move, self._journal.run.current))
        return None

    def _prepare(self, watch: Watch, move: Decision, prompt: str | None = None) -> None:
        """Everything that can fail comes first, while the agent is still there to fall back on."""
        task = self._journal.task.with_last_leg(**self._standing(watch))
        target = move.target if move.action == "switch" else None
        self._handoff = self._stage.write_handoff(task, move.reason, target, prompt or self._journal.request)

    def _leave(self, watch: Watch, move: Decision) -> Decision:
        journal = self._journal
        details = self._standing(watch)
        journal.end_leg(self._stage.now(), move.cause, move.reason, **details)
        self._stop(watch)
        if watch.child.session is None:
            self._stage.tell(
                f"No session of {journal.run.current} was found, so the handoff has nothing from it."
            )
        self._origin, self._failed = journal.run, []
        with self._surviving("switch"):  # the first handoff will do
            target = move.target if move.action == "switch" else None
            self._handoff = self._stage.write_handoff(
                journal.task, move.reason, target, journal.request, again=True
            )
        return move

    def _stop(self, watch: Watch) -> None:
        """End the agent, and keep a prompt that its hook was still asking about."""
        watch.child.stop()
        with self._surviving("switch"):
            if late := requests.pending_request(self._journal.run):
                if late.prompt:
                    self._journal.hold_too(late.prompt)
                requests.settle(
                    self._journal.run, late, Decision(action="stay", reason="the agent has ended")
                )

    def _ended(self, watch: Watch, status: int, arrival: Decision) -> Decision | int:
        journal, name = self._journal, self._journal.run.current
        by_user = status in _ENDED_BY_USER
        if watch.is_refused and (journal.run.headless or not by_user):
            self._stop(watch)
            if move := self._after_refusal(watch):
                return move
            journal.end_leg(
                self._stage.now(), "refusal", f"{name} hit its usage limit", **self._standing(watch)
            )
            return OutOfQuotaError.exit_status
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        if not by_user and not watch.has_begun and self._origin.current:
            self._stop(watch)
            return self._instead_of(arrival, watch.child.error or f"it {how}")
        watch.child.finish()
        if not by_user:
            self._stop(watch)
        self._close(watch, f"{name} {how}" if status else "the session ended", resumable=not by_user)
        return 128 - status if status < 0 else status

    def _close(self, watch: Watch, reason: str, *, resumable: bool) -> None:
        journal = self._journal
        journal.end_leg(
            self._stage.now(), "failure" if resumable else "exit", reason, **self._standing(watch)
        )
        has_work = watch.has_begun or self._handoff is not None
        if has_work and (resumable or journal.request):
            self._stage.write_handoff(journal.task, reason, None, journal.request)
            self._stage.tell(f"{reason}. {_HOW_TO_GO_ON}")
            self._stage.notify(Notice(kind="error", reason=reason, source=journal.run.current))

    def _instead_of(self, move: Decision, problem: str) -> Decision:
        """After a failed launch: the next model, and last the session that was left."""
        journal, now, rules = self._journal, self._stage.now(), self._journal.run.settings.rules
        reason = f"{move.target} did not start: {problem.rstrip('.')}"
        if journal.task.legs and journal.leg.ended_at is None:
            journal.end_leg(now, "failure", reason, session=None)
        # All of them anew: launches that are slow to fail would otherwise go round for ever.
        self._failed.append(move.target or "")
        resting = dict.fromkeys(self._failed, now + _RELAUNCH_SECONDS)
        journal.run = journal.run.replace(failing={**journal.run.failing, **resting})
        self._stage.notify(
            Notice(kind="error", reason=reason, source=self._origin.current, target=move.target)
        )
        situation = journal.run.replace(current=self._origin.current).situation("start", now)
        following = next_model(situation, rules, now)
        origin = next((m for m in situation.chain if m.name == self._origin.current and m.available), None)
        if (
            following is None
            and origin
            and origin.exhausted_until(now)
            and (self._wait or journal.run.headless)
        ):
            self._stage.tell(f"{reason}.")
            return decide(situation, rules, now)
        if target := following or origin:
            return move.replace(target=target.name, reason=reason, until=None, fresh=False)
        raise UserError(f"{reason}.{' `changeover pickup` carries on.' if self._handoff else ''}")

    def _await_reset(self, move: Decision) -> Decision:
        stage, journal = self._stage, self._journal
        if move.until is None:
            raise UserError(f"{move.reason.capitalize()}. `changeover doctor` says why.")
        stage.notify(Notice.about("error", move, self._origin.current))
        if not self._wait:
            raise OutOfQuotaError(f"{self._with_reset(move)}. With --wait, the run sleeps until then.")
        stage.tell(f"{self._with_reset(move)}. Waiting; Ctrl-C gives up.")
        self._failed = []
        journal.publish(waiting_until=move.until)
        while move.action == "wait" and not stage.signal_received():
            stage.sleep(_NAP_SECONDS)
            if request := requests.pending_request(journal.run):
                requests.settle(journal.run, request, move.replace(action="stay"))
            move = decide(
                journal.run.situation("start", stage.now()), journal.run.settings.rules, stage.now()
            )
        return move.replace(reason=f"{move.target}'s limit has reset")

    def _standing(self, watch: Watch) -> dict[str, object]:
        run, now = self._journal.run, self._stage.now()
        windows = run.settings.standing(run.model, now).windows if run.model else ()
        read_only = watch.memo.read_only
        return {
            "band": watch.band,
            "used_percent": max((window.used_percent for window in windows), default=None),
            "read_only": watch.child.is_read_only() if read_only is None else read_only,
        }

    def _with_reset(self, move: Decision) -> str:
        return move.reason + wording.reset_note(move.until, self._stage.now(), move.waits_for)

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
