"""Takes in what one running agent writes, records its limits, and asks the policy what to do."""

from collections.abc import Callable

from msgspec.structs import replace

from changeover.agents.engine.observations import Failure, Observation
from changeover.core import policy, wording
from changeover.core.decisions import Decision, Moment, Rules, Situation
from changeover.core.limits import Reading, Refusal
from changeover.notify.alerts import alert_once
from changeover.notify.notice import Notice
from changeover.state.memo import Memo, load_memo
from changeover.state.proposals import PATIENCE_SECONDS, Proposal
from changeover.state.situation import situation_under_run
from changeover.supervisor.machine import Machine, RunningAgent
from changeover.supervisor.queued_prompts import QueuedPrompts
from changeover.supervisor.run_store import RunStore
from changeover.system.keys import Sent

# After a refusal the agent is no use anyway, so a slow check of the target's quota is not waited for.
_QUOTA_PATIENCE_SECONDS = {"refusal": 0.4}
_USUAL_QUOTA_PATIENCE_SECONDS = 5.0
# Words can be written a moment before the tool call that comes with them.
_SETTLE_SECONDS = 0.5
# Without hooks, a change of session is noticed up to this late.
_NOTICING_SECONDS = 3
_SILENCE_SECONDS = 30 * 60
_EXIT_AFTER_REFUSAL_SECONDS = 5
# A model whose refusal the ledger did not take is passed over for at least this long.
_LEAST_REST_SECONDS = 30
# A local model may have to be loaded to be checked. A hook that awaits a verdict cannot wait as long.
_LOAD_PATIENCE_SECONDS, _PROPOSAL_LOAD_PATIENCE_SECONDS = 120.0, PATIENCE_SECONDS * 0.6
# A model with an obstacle is checked again after this long.
_RECHECK_SECONDS = 60


class Monitor:
    def __init__(self, machine: Machine, store: RunStore, agent: RunningAgent, earlier: Reading) -> None:
        """`earlier` is how the session ended before this launch."""
        self._machine, self._store, self.agent = machine, store, agent
        self.latest = Observation()
        self.has_replied = False
        self.has_begun = False
        """The agent has reached its model, whether for a reply or a refusal, so its launch did not fail."""
        self.is_refused = False
        """A refusal has come that nobody has acted on yet."""
        self.failure: Failure | None = None
        """An error other than a limit has ended the turn, and nobody has acted on it yet."""
        self.is_stopped = False
        """The last turn was cut off by a refusal or an error, and no reply has come since."""
        self.worked_at: float | None = None
        """When we last saw a new reply."""
        self.queued = QueuedPrompts(machine, store)
        self._replied_at = earlier.replied_at
        self._started_at = self._heard_at = store.leg.started_at
        self._old_times = earlier.outcome_times
        self.refused_at = 0.0
        self._is_session_unread = True
        self._told_of_silence = False
        self._obstacles: dict[str, str] = {}

    @property
    def band(self) -> str | None:
        band = self.latest.gauge_with(self.memo.chosen_compaction).band(self._store.run.settings.bands)
        return band.name if band else None

    @property
    def memo(self) -> Memo:
        session = self.agent.session
        return load_memo(self._store.run.settings.layout, session.agent, session.id) if session else Memo()

    @property
    def is_overdue_to_exit(self) -> bool:
        """Whether it has had time to exit since its turn was cut off, as a headless agent should."""
        is_late = self._machine.now() - self._heard_at > _EXIT_AFTER_REFUSAL_SECONDS
        return (self.is_refused and is_late) or (self.is_stopped and self.latest.stalled)

    @property
    def has_outage(self) -> bool:
        """Whether `failure` is one that may pass, as opposed to a failed login or a bad request."""
        return self.failure is not None and self.failure.kind in ("outage", "throttled")

    @property
    def _has_settled(self) -> bool:
        """Whether the agent has been idle for so long that it has no queued prompt to go on with."""
        return self.latest.idle is True and self._machine.now() - self._heard_at >= _SETTLE_SECONDS

    def observe(self) -> None:
        if self._has_settled and not self.is_stopped:
            self.queued.clear()
        self.queued.note(is_at_work=self.latest.idle is False)
        observations, now = self.agent.observe(), self._machine.now()
        # The clock may have been set back.
        self._started_at, self._heard_at = min(self._started_at, now), min(self._heard_at, now)
        if self.agent.session and self.agent.session != self._store.leg.session:
            if self._store.leg.session:
                self._started_at, self._is_session_unread = now - _NOTICING_SECONDS, True
            self._store.bind(self.agent.session, now)
        if observations:
            self._heard_at, self._told_of_silence = now, False
            # An observation comes only once, so all are taken into memory before a write that may fail.
            refusals = [refusal for seen in observations if (refusal := self._take_in(seen, now))]
            self._record_limits(observations, refusals[-1] if refusals else None, now)
            self._look_ahead(now)
            if self.has_begun:
                self._machine.repeat_lasting_lines()
            if self.latest.reading.hidden_at and (current := self._store.run.current):
                self._machine.check_quota(current, 0)  # its transcript no longer shows the limits that count
        elif not self._told_of_silence and now - self._heard_at > _SILENCE_SECONDS:
            self._report_silence(now)

    def decide(self, moment: Moment, proposal: Proposal | None = None) -> Decision:
        """Ask the policy. Its target is checked for quota and obstacles, and then it is asked again."""
        if moment == "request":  # The user may just have removed an obstacle.
            self._forget_obstacles()
        decision = self._checked(policy.decide, moment, proposal, may_ask_user=moment == "request")
        last_key_at = self._machine.typing().last_key_at
        if self._obstacles and policy.takes_last_resort(decision, last_key_at, self._machine.now()):
            self._forget_obstacles()
            return self._checked(policy.decide, moment, proposal, may_ask_user=True)
        return decision

    def decide_after(self, wait: Decision) -> Decision:
        """Ask the policy whether work that is waiting can go on, with the same checks."""
        return self._checked(
            lambda situation, rules, now: policy.after_waiting(situation, wait, rules, now), "start"
        )

    def decide_on_outage(self) -> Decision:
        """Record that the turn has died of an outage, and ask the policy what follows."""
        run, now, name = self._store.run, self._machine.now(), self._store.leg.model
        self.failure, worked_at = None, self.worked_at or self._started_at
        if run.settings.rules.outage_seconds is not None:
            earlier, rules = run.outages.get(name), run.settings.rules
            outage = policy.outage_after(earlier, worked_at, rules, now, headless=run.headless)
            self._store.publish(outages={**run.outages, name: outage})
        return self.decide("outage")

    def _forget_obstacles(self) -> None:
        failing = self._store.run.failing
        self._store.publish(failing={m: at for m, at in failing.items() if m not in self._obstacles})

    def _checked(
        self,
        ask: Callable[[Situation, Rules, float], Decision],
        moment: Moment,
        proposal: Proposal | None = None,
        *,
        may_ask_user: bool = False,
    ) -> Decision:
        checked = {self._store.run.current}
        while True:
            now = self._machine.now()
            decision = ask(self.situation(moment, now, proposal), self._store.run.settings.rules, now)
            if decision.action != "switch" or decision.target is None or decision.target in checked:
                return decision
            checked.add(decision.target)
            patience = _QUOTA_PATIENCE_SECONDS.get(moment, _USUAL_QUOTA_PATIENCE_SECONDS)
            self._machine.check_quota(decision.target, patience)
            obstacle = self._obstacle(decision.target, proposal, may_ask_user=may_ask_user)
            if obstacle and proposal and (proposal.model or proposal.back):
                return Decision(action="stay", cause="user", reason=obstacle.rstrip("."))

    def situation(self, moment: Moment, now: float, proposal: Proposal | None = None) -> Situation:
        run = self._store.run
        situation = situation_under_run(
            run, moment, now, memo=self.memo, band=self.band, can_hold=moment == "prompt"
        )
        if proposal is None:
            return situation
        wanted = proposal.model.name if proposal.model else None
        if proposal.back:
            wanted = self._store.task.model_before(run.current) or run.settings.chain[0].name
        return replace(situation, wanted=wanted, fresh=proposal.fresh, force=proposal.force)

    def is_between_turns(self) -> bool:
        """Whether an agent with no hook to hold a prompt is idle, so that a switch would cut nothing."""
        if self.agent.has_hooks or self._store.run.headless or self.is_stopped or not self._has_settled:
            return False
        is_quiet = policy.is_keyboard_quiet(self._machine.typing().last_key_at, self._machine.now())
        return is_quiet and not self.is_user_typing()

    def is_user_typing(self) -> bool:
        typing, sent = self._machine.typing(), self.sent_since_refusal()
        return policy.waits_for_typing(
            self._machine.now(),
            draft_key_at=typing.last_key_at if typing.has_draft else None,
            sent_at=sent.at if sent else None,
        )

    def sent_since_refusal(self) -> Sent | None:
        """What the user has sent with no answer of any kind, since the agent was last refused."""
        sent = self._machine.typing().sent
        return sent if sent and self.is_refused and sent.at > self.refused_at else None

    def _obstacle(self, model: str, proposal: Proposal | None, *, may_ask_user: bool) -> str | None:
        """Return why `model` cannot take the work, if so. It is then set aside, and the user told once."""
        store = self._store
        prompt = (proposal and proposal.prompt) or store.held_prompt
        patience = _PROPOSAL_LOAD_PATIENCE_SECONDS if proposal else _LOAD_PATIENCE_SECONDS
        found = () if proposal and proposal.force else self._machine.hindrances(model, store.task)
        barring = (each.text for each in found if each.is_sure and not (each.is_question and may_ask_user))
        if obstacle := next(barring, None) or self._machine.obstacle(model, store.task, prompt, patience):
            store.publish(failing={**store.run.failing, model: self._machine.now() + _RECHECK_SECONDS})
            if self._obstacles.get(model) != obstacle:
                self._machine.tell(f"Passing over {model}. {obstacle}", lasting=True)
            self._obstacles[model] = obstacle
        return obstacle

    def _take_in(self, seen: Observation, now: float) -> Refusal | None:
        """Update what is known of the agent from `seen`. Returns its refusal, if that is a new one."""
        reading = seen.reading
        if reading.source == "transcript":
            self.latest = seen
            if self._is_session_unread:
                # A resumed session ends with its old reply or refusal. Later ones are told from those by
                # their identity, not by the clock, which may jump.
                self._is_session_unread = False
                times = {*reading.outcome_times, *([seen.failure.at] if seen.failure else [])}
                self._old_times |= {time for time in times if time < self._started_at}
        if reading.replied_at and reading.replied_at not in self._old_times and not self.has_replied:
            self.has_begun = self.has_replied = True
            self._store.release()
        if reading.replied_at not in (None, self._replied_at, *self._old_times):
            self._replied_at, self.worked_at = reading.replied_at, now
            self.is_stopped, self.failure = False, None
        self._take_in_failure(seen)
        if reading.refusal is None and self._is_new_reply(reading.replied_at):
            self.is_refused = False  # The agent has gone on, for example with another of its models.
        if reading.refusal is None or reading.refusal.at in self._old_times:
            return None
        self.has_begun = self.is_refused = self.is_stopped = True
        self.failure = None
        self.refused_at = reading.refusal.at
        self._old_times.add(reading.refusal.at)
        return reading.refusal

    def _take_in_failure(self, seen: Observation) -> None:
        failure = seen.failure
        is_retrying = seen.idle is False and not seen.stalled  # Some agents record each attempt that fails.
        if failure and failure.refusal is None and failure.at not in self._old_times and not is_retrying:
            self._old_times.add(failure.at)
            self.failure, self.is_stopped = failure, True
            self.has_begun |= self.has_outage

    def _is_new_reply(self, moment: float | None) -> bool:
        return moment is not None and moment > self.refused_at and moment not in self._old_times

    def _record_limits(self, observations: list[Observation], refusal: Refusal | None, now: float) -> None:
        store, run, model = self._store, self._store.run, self._store.run.model
        assert model
        try:
            for seen in observations:
                run.settings.ledger.record(model.account, seen.reading, now)
        finally:
            if refusal and not run.standing(model, now).exhausted_until(now):
                until = max(refusal.until, now + _LEAST_REST_SECONDS)
                store.publish(spent={**run.spent, model.name: until})
        if model.name in run.outages and self.worked_at == now:
            store.publish(outages={name: each for name, each in run.outages.items() if name != model.name})
        if model.name in run.spent and self.has_replied and self.latest.reading.refusal is None:
            store.publish(spent={name: until for name, until in run.spent.items() if name != model.name})

    def _look_ahead(self, now: float) -> None:
        """Near a limit, warn once, and check the next model's quota before the switch has to wait for it."""
        run = self._store.run
        situation = situation_under_run(run, "turn_end", now)
        decision = policy.decide(situation, run.settings.rules, now)
        if self.is_refused or run.model is None or not policy.warns_of_limit(situation, decision):
            return
        if following := policy.next_model(situation, run.settings.rules, now):
            self._machine.check_quota(following.name, 0)
        if not self.agent.has_hooks:  # Otherwise its hooks do this.
            alert_once(run.settings.ledger, run.model, decision, self._machine.notify)

    def _report_silence(self, now: float) -> None:
        self._told_of_silence = True
        run = self._store.run
        if (run.headless or self.latest.idle is False) and run.waiting_for is None:
            reason = f"{run.current} has written nothing for {wording.duration(now - self._heard_at)}"
            self._machine.tell(f"{reason}. If it hangs, `changeover switch --force` moves the work on.")
            self._machine.notify(Notice(kind="error", reason=reason, source=run.current))
