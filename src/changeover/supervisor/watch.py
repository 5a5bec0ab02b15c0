"""Watching one agent until it ends, or until the work should leave it. Observe and decide; no launching."""

from __future__ import annotations

from typing import TYPE_CHECKING

from changeover.agents.signals import Observation
from changeover.notify.notice import Notice
from changeover.policy import WARNED, Decision, Situation, decide, next_model
from changeover.readings import wording
from changeover.readings.memo import Memo, load_memo
from changeover.runs.requests import Request
from changeover.runs.situation import with_session
from changeover.supervisor.journal import Journal
from changeover.supervisor.stage import Child, Stage

if TYPE_CHECKING:
    from changeover.policy import Moment

# After a refusal the agent is no use anyway, so a slow check of the target's quota is not waited for.
_QUOTA_PATIENCE_SECONDS = {"refusal": 0.4}
_USUAL_QUOTA_PATIENCE_SECONDS = 5.0
_SILENCE_SECONDS = 30 * 60


class Watch:
    def __init__(self, stage: Stage, journal: Journal, child: Child) -> None:
        self._stage, self._journal, self.child = stage, journal, child
        self.latest = Observation()
        self.has_replied = False
        self.is_refused = False
        """A refusal has come that nobody has acted on yet."""
        self._started_at = self._heard_at = stage.now()
        self._old_times: set[float | None] | None = None
        self._told_of_silence = False

    @property
    def band(self) -> str | None:
        band = self.latest.gauge.band(self._journal.run.settings.bands)
        return band.name if band else None

    @property
    def memo(self) -> Memo:
        session = self.child.session
        return load_memo(self._journal.run.settings.layout, session.agent, session.id) if session else Memo()

    def observe(self) -> None:
        observations, now = self.child.observe(), self._stage.now()
        if self.child.session and self.child.session != self._journal.leg.session:
            if self._journal.leg.session:
                self._started_at, self._old_times = now - 1, None
            self._journal.bind(self.child.session, now)
        for seen in observations:
            self._take_in(seen, now)
        if observations:
            self._heard_at, self._told_of_silence = now, False
            self._look_ahead(now)
        elif not self._told_of_silence and now - self._heard_at > _SILENCE_SECONDS:
            self._report_silence(now)

    def decide(self, moment: Moment, request: Request | None = None) -> Decision:
        """The policy's word, with the quota of whichever model it chooses checked first."""
        checked = {self._journal.run.current}
        while True:
            now = self._stage.now()
            decision = decide(self.situation(moment, now, request), self._journal.run.settings.rules, now)
            if decision.action != "switch" or decision.target is None or decision.target in checked:
                return decision
            checked.add(decision.target)
            patience = _QUOTA_PATIENCE_SECONDS.get(moment, _USUAL_QUOTA_PATIENCE_SECONDS)
            self._stage.check_quota(decision.target, patience)

    def situation(self, moment: Moment, now: float, request: Request | None = None) -> Situation:
        run = self._journal.run
        situation = with_session(run.situation(moment, now), run, self.memo, self.band)
        situation = situation.replace(can_hold=moment == "prompt")
        if request is None:
            return situation
        wanted = request.model.name if request.model else None
        if request.back:
            wanted = self._journal.task.model_before(run.current) or run.settings.chain[0].name
        return situation.replace(wanted=wanted, fresh=request.fresh, force=request.force)

    def is_between_turns(self) -> bool:
        """For an agent whose hooks cannot hold a prompt, the next best moment to move."""
        return not self.child.has_hooks and self.latest.idle is True and self._stage.keyboard_is_quiet()

    def _take_in(self, seen: Observation, now: float) -> None:
        reading, run = seen.reading, self._journal.run
        refused_at = reading.refusal.at if reading.refusal else None
        if reading.source == "transcript":
            self.latest = seen
            if self._old_times is None:
                # A resumed session ends with its old reply or refusal. Later ones are told from those by
                # their identity, not by the clock, which may jump.
                times = (refused_at, reading.replied_at)
                self._old_times = {time for time in times if time and time < self._started_at}
        old_times = self._old_times or set()
        if reading.replied_at and reading.replied_at not in old_times and not self.has_replied:
            self.has_replied = True
            self._journal.hold(None)
            self._journal.clear_delivery()
        if refused_at and refused_at not in old_times:
            self.is_refused = True
            self._old_times = old_times | {refused_at}
        if run.model:
            run.settings.ledger.record(run.model.account, reading, now)

    def _look_ahead(self, now: float) -> None:
        """Near a limit, warn once, and check the next model's quota before the switch has to wait for it."""
        run = self._journal.run
        situation = run.situation("turn_end", now)
        decision = decide(situation, run.settings.rules, now)
        if self.is_refused or run.model is None or decision.cause not in ("near_limit", "threshold"):
            return
        if following := next_model(situation, run.settings.rules, now):
            self._stage.check_quota(following.name, 0)
        if not self.child.has_hooks and run.settings.ledger.mark(run.model.account, decision.windows, WARNED):
            self._stage.notify(Notice.about("threshold_warning", decision, run.current))

    def _report_silence(self, now: float) -> None:
        self._told_of_silence = True
        run = self._journal.run
        if run.headless or self.latest.idle is False:
            reason = f"{run.current} has written nothing for {wording.duration(now - self._heard_at)}"
            self._stage.tell(f"{reason}. If it hangs, `changeover switch --force` moves the work on.")
            self._stage.notify(Notice(kind="error", reason=reason, source=run.current))
