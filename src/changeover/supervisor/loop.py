"""The supervisor: launch one agent after another, never two at once, until the work is done."""

from msgspec.structs import replace

from changeover.core.errors import OutOfQuotaError, UserError
from changeover.core.limits import Reading
from changeover.core.policy import WAIVED, Decision, decide, left_after, may_resume, next_model
from changeover.notify.notice import Notice
from changeover.state import proposals
from changeover.state.faults import describe
from changeover.state.situation import situation_under_run
from changeover.supervisor.journal import Journal
from changeover.supervisor.shift import HOW_TO_GO_ON, FailedLaunch, Shift, with_reset
from changeover.supervisor.stage import Briefing, Handoff, Stage
from changeover.supervisor.watch import Watch

# Short naps by the wall clock, so that a laptop that sleeps through a reset goes on when it wakes.
_NAP_SECONDS = 0.5
_RELAUNCH_SECONDS = 15 * 60


class Supervisor:
    def __init__(
        self,
        stage: Stage,
        journal: Journal,
        *,
        wait: bool,
        handoff: Handoff | None = None,
        has_permissions: bool = False,
    ) -> None:
        """`has_permissions`: `--permissions` was given, which outranks the mode that the task was left in."""
        self._has_permissions = has_permissions
        self._stage, self._journal, self._wait, self._handoff = stage, journal, wait, handoff
        self._origin = journal.run
        """The run as it was when the work last left a model. A failed launch starts again from there."""
        self._failed: list[str] = []
        """The models that have failed to launch since then."""

    def supervise(self, move: Decision) -> int:
        """Carry out `move` and all that follows. Returns the exit status."""
        while True:
            if move.action == "wait":
                move = self._await_reset(move)
            if received := self._stage.signal_received():
                if self._handoff:
                    self._stage.tell(f"the run was stopped. {HOW_TO_GO_ON}")
                return 128 + received
            try:
                watch = self._launch(move)
            except (UserError, OSError) as error:
                move = self._instead_of(move, describe(error))
                continue
            shift = Shift(self._stage, self._journal, watch, self._handoff, wait=self._wait)
            try:
                outcome = shift.follow()
            except BaseException:
                watch.child.stop()
                raise
            if isinstance(outcome, int):
                return outcome
            if isinstance(outcome, FailedLaunch):
                move = self._instead_of(move, outcome.problem)
            else:
                move, self._handoff = outcome, shift.handoff
                self._origin, self._failed = self._journal.run, []

    def _launch(self, move: Decision) -> Watch:
        stage, journal, now = self._stage, self._journal, self._stage.now()
        assert move.target
        stay = None if move.fresh else journal.last_stay(move.target)
        resume = stay.session if stay and may_resume(stay.band) else None
        is_overruled = self._has_permissions and self._origin.current is None
        briefing = Briefing(
            model=move.target,
            request=journal.request,
            resume=resume if resume and stage.can_resume(resume) else None,
            read_only=bool(journal.task.legs) and journal.leg.read_only and not is_overruled,
            folder=stage.folder_for(journal.task),
        )
        if self._handoff:
            briefing = replace(briefing, handoff=self._handoff.for_delivery(briefing.resume))
        left = left_after(
            situation_under_run(self._origin, "start", now), move, journal.run.settings.rules, now
        )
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
            stage.tell(f"{with_reset(move, now)}. {'Back' if briefing.resume else 'Over'} to {move.target}.")
        watch = Watch(stage, journal, stage.start(journal.run, journal.task, briefing), earlier)
        if self._origin.current:
            stage.notify(
                Notice.about("return" if move.cause == "return" else "switch", move, self._origin.current)
            )
        return watch

    def _instead_of(self, move: Decision, problem: str) -> Decision:
        """After a failed launch: the next model, and last the session that was left."""
        journal, now, rules = self._journal, self._stage.now(), self._journal.run.settings.rules
        reason = f"{move.target} did not start: {problem.rstrip('.')}"
        if journal.task.legs and journal.leg.ended_at is None:
            journal.end_leg(now, "failure", reason, session=None)
        # All of them anew: launches that are slow to fail would otherwise go round for ever.
        self._failed.append(move.target or "")
        resting = dict.fromkeys(self._failed, now + _RELAUNCH_SECONDS)
        journal.run = replace(journal.run, failing={**journal.run.failing, **resting})
        self._stage.notify(
            Notice(kind="error", reason=reason, source=self._origin.current, target=move.target)
        )
        situation = situation_under_run(replace(journal.run, current=self._origin.current), "start", now)
        following = next_model(situation, rules, now)
        origin = next((m for m in situation.chain if m.name == self._origin.current and m.available), None)
        is_spent = origin is not None and origin.exhausted_until(now) is not None
        if following and following.at_or_over(rules.switch_percent, now) and origin and not is_spent:
            following = None  # it is no better off than the model that was left
        if following is None and is_spent and (self._wait or journal.run.headless):
            self._stage.tell(f"{reason}.")
            return decide(situation, rules, now)
        if target := following or origin:
            return replace(move, target=target.name, reason=reason, until=None, fresh=False)
        raise UserError(f"{reason}.{' `changeover pickup` carries on.' if self._handoff else ''}")

    def _await_reset(self, move: Decision) -> Decision:
        stage, journal = self._stage, self._journal
        if move.until is None:
            raise UserError(f"{move.reason.capitalize()}. `changeover doctor` says why.")
        stage.notify(Notice.about("error", move, self._origin.current))
        if not self._wait:
            raise OutOfQuotaError(f"{with_reset(move, stage.now())}. With --wait, the run sleeps until then.")
        stage.tell(f"{with_reset(move, stage.now())}. Waiting; Ctrl-C gives up.")
        self._failed = []
        journal.publish(waiting_until=move.until)
        while move.action == "wait" and not stage.signal_received():
            stage.sleep(_NAP_SECONDS)
            if request := proposals.pending_proposal(journal.run):
                proposals.settle(journal.run, request, replace(move, action="stay"))
            move = decide(
                situation_under_run(journal.run, "start", stage.now()),
                journal.run.settings.rules,
                stage.now(),
            )
        return replace(move, reason=f"{move.target}'s limit has reset")
