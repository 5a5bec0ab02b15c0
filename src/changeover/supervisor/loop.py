"""The supervisor: launch one agent after another, never two at once, until the work is done."""

from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from changeover.core import policy
from changeover.core.decisions import WAIVED, Carrier, Decision
from changeover.core.errors import OutOfQuotaError, UserError
from changeover.core.limits import Reading
from changeover.notify.notice import Kind, Notice
from changeover.redaction.secrets import redact
from changeover.state import proposals
from changeover.state.faults import describe
from changeover.state.situation import situation_under_run
from changeover.supervisor.leg import HOW_TO_GO_ON, FailedLaunch, LegSupervisor, Rejection
from changeover.supervisor.machine import Handoff, LaunchPlan, Machine
from changeover.supervisor.monitor import Monitor
from changeover.supervisor.run_store import RunStore
from changeover.supervisor.waiting import Wait
from changeover.supervisor.welcome import why_it_moved

# Short naps by the wall clock, so that a laptop that sleeps through a reset goes on when it wakes.
_NAP_SECONDS = 0.5


class Supervisor:
    def __init__(
        self,
        machine: Machine,
        store: RunStore,
        *,
        wait: bool | None,
        handoff: Handoff | None = None,
        has_permissions: bool = False,
        reopens: bool = False,
        on_wait: Callable[[Decision], None] = lambda decision: None,
    ) -> None:
        """`wait` is `--wait`, `--no-wait` or None. `has_permissions` says that `--permissions` was given.

        With `reopens`, a first launch that resumes the task's last session gets no handoff.
        """
        self._reopened = store.leg.session if reopens else None
        self._on_wait = on_wait
        self._has_permissions = has_permissions
        self._machine, self._store, self._wait, self._handoff = machine, store, wait, handoff
        self._origin = store.run
        """The run as it was when the work last left a model. A failed launch starts again from there."""
        self._failed: list[str] = []
        """The models that have failed to launch since then."""
        self._carrier = Carrier("handoff")
        """The one that the last launch used."""
        self._rejected: set[Carrier] = set()
        """Those that the present target has turned down."""
        self._failures: Counter[str] = Counter()
        """How many launches of each model have failed in a row."""

    def supervise(self, decision: Decision) -> int:
        """Carry out `decision` and all that follows. Returns the exit status."""
        while True:
            if decision.action == "wait":
                decision = self._sleep_through(decision)
            if received := self._machine.signal_received():
                if self._handoff:
                    self._machine.tell(f"the run was stopped. {HOW_TO_GO_ON}")
                return 128 + received
            try:
                monitor = self._launch(decision)
            except (UserError, OSError) as error:
                self._unload(is_unwanted=True)
                decision = self._instead_of(decision, describe(error))
                continue
            leg = LegSupervisor(
                self._machine, self._store, monitor, self._handoff, self._carrier, wait=self._wait
            )
            try:
                outcome = leg.follow()
            except BaseException:
                monitor.agent.stop()
                raise
            if isinstance(outcome, Rejection):
                self._fall_back(outcome)
                continue
            self._unload(is_unwanted=isinstance(outcome, FailedLaunch))
            if isinstance(outcome, int):
                return outcome
            if isinstance(outcome, FailedLaunch):
                decision = self._instead_of(decision, outcome.problem)
            else:
                decision, self._handoff = outcome, leg.handoff
                self._origin, self._failed = self._store.run, []
                del self._failures[self._store.leg.model]

    def _launch(self, decision: Decision) -> Monitor:
        machine, store, now = self._machine, self._store, self._machine.now()
        assert decision.target
        self._require_ready(decision.target, decision)
        is_first = self._origin.current is None
        plan = LaunchPlan(
            model=decision.target,
            reason=decision.reason,
            held_prompt=store.held_prompt,
            read_only=policy.stays_read_only(
                store.task, has_permissions=self._has_permissions, is_first_launch=is_first
            ),
            folder=machine.folder_for(store.task),
        )
        if self._handoff:
            plan = self._in_best_carrier(plan, decision, self._handoff)
        left = policy.left_after(
            situation_under_run(self._origin, "start", now), decision, store.run.settings.rules, now
        )
        switched_at = now if self._origin.current else None
        earlier = machine.last_reading(plan.resume) if plan.resume else Reading(source="transcript")
        store.publish(
            current=decision.target,
            left=left,
            switched_at=switched_at,
            waiting_until=None,
            waiting_for=None,
            is_prompt_sent=True,
            earlier_reply_at=earlier.replied_at,
        )
        store.begin_leg(plan, now)
        if decision.cause == "user" and (model := store.run.model):
            settings = store.run.settings
            waived = policy.windows_to_waive(settings.standing(model, now), settings.rules, now)
            settings.ledger.mark(model.account, waived, WAIVED)
        if decision.reason and not self._rejected:
            is_return = any(leg.model == plan.model and leg.session for leg in store.task.legs[:-1])
            way = "Back" if is_return else "Over"
            machine.tell(f"{decision.reason}{decision.time_note(now)}. {way} to {decision.target}.")
        monitor = Monitor(machine, store, machine.start(store.run, store.task, plan), earlier)
        if not self._rejected:
            self._notify_of_launch(decision)
        return monitor

    def _require_ready(self, model: str, decision: Decision) -> None:
        """Raise if the model surely cannot start."""
        chosen = self._origin.current or self._store.run.settings.chain[0].name
        if not policy.is_always_tried(decision, chosen):
            for hindrance in self._machine.hindrances(model, self._store.task):
                if hindrance.is_sure and not hindrance.is_question:
                    raise UserError(hindrance.text)

    def _notify_of_launch(self, decision: Decision) -> None:
        source = self._origin.current
        is_same = decision.target == source and not decision.fresh
        if source and not (is_same and decision.cause == "outage"):  # A retry is no news.
            kind: Kind = "return" if decision.cause == "return" or is_same else "switch"
            self._machine.notify(Notice.about(kind, decision, source))

    def _in_best_carrier(self, plan: LaunchPlan, decision: Decision, handoff: Handoff) -> LaunchPlan:
        machine, store = self._machine, self._store
        carriers = policy.carriers(store.task, decision, machine.twins_of(plan.model, store.task))
        untried = (carrier for carrier in carriers if carrier not in self._rejected)
        # The last is the handoff alone, which can always be had and is never rejected.
        carrier, loaded = next((c, p) for c in untried if (p := machine.load(store.run, c, plan, handoff)))
        if self._origin.current is None and carrier == Carrier("own_session", self._reopened, plan.model):
            self._carrier = Carrier("handoff")  # Nothing is carried, so nothing can be rejected.
            return replace(plan, resume=loaded.resume)
        self._carrier = carrier
        if (prompt := handoff.prompt_to_send(store.held_prompt)) != store.held_prompt:
            store.hold(prompt)
        welcome = why_it_moved(store.run, store.task, decision, machine.now())
        return replace(loaded, held_prompt=store.held_prompt, welcome=welcome)

    def _fall_back(self, rejection: Rejection) -> None:
        """Undo the launch, so that the same model gets the work in the next carrier."""
        self._machine.unload(self._store.run, is_unwanted=True)
        self._machine.tell(
            f"{self._store.leg.model} did not take the conversation, so it gets the handoff. "
            f"The cause: {redact(rejection.problem)}"
        )
        self._store.drop_leg()
        self._rejected.add(self._carrier)

    def _unload(self, *, is_unwanted: bool) -> None:
        self._store.forget_session(self._machine.unload(self._store.run, is_unwanted=is_unwanted))
        self._rejected.clear()

    def _instead_of(self, decision: Decision, problem: str) -> Decision:
        """Record and report a failed launch, and return what to try next."""
        store, now, rules = self._store, self._machine.now(), self._store.run.settings.rules
        reason = f"{decision.target} did not start: {problem.rstrip('.')}"
        if store.task.legs and store.leg.ended_at is None:
            store.end_leg(now, "failure", reason, session=None)
        # Every failed model starts its rest again. Otherwise slow failures could take turns for ever.
        self._failed.append(decision.target or "")
        self._failures[self._failed[-1]] += 1
        resting = {name: now + policy.relaunch_seconds(self._failures[name]) for name in self._failed}
        store.run = replace(store.run, failing={**store.run.failing, **resting})
        self._machine.notify(
            Notice(kind="error", reason=reason, source=self._origin.current, target=decision.target)
        )
        situation = situation_under_run(replace(store.run, current=self._origin.current), "start", now)
        may_wait = bool(self._wait) or store.run.headless
        instead = policy.after_failed_launch(
            situation, replace(decision, reason=reason), rules, now, may_wait=may_wait
        )
        if instead is None:
            raise UserError(f"{reason}.{' `changeover pickup` carries on.' if self._handoff else ''}")
        return instead

    def _sleep_through(self, decision: Decision) -> Decision:
        """Sleep until a model can go on. If the run may not wait for that, end it instead."""
        machine, store = self._machine, self._store
        self._require_may_wait(decision)
        self._failed = []
        wait = Wait(machine, store, decision, "Waiting; Ctrl-C gives up.")
        self._on_wait(decision)
        while not machine.signal_received():
            machine.sleep(_NAP_SECONDS)
            if proposal := proposals.pending_proposal(store.run):
                proposals.settle(store.run, proposal, replace(decision, action="stay"))
            now = machine.now()
            situation = situation_under_run(store.run, "start", now)
            decision = policy.after_waiting(situation, decision, store.run.settings.rules, now)
            if decision.action != "wait":
                break
            self._require_may_wait(decision)
            wait.go_on(decision)
        # What was typed meanwhile is not meant for the agent that starts now.
        machine.drop_input()
        machine.take_draft()
        return decision

    def _require_may_wait(self, decision: Decision) -> None:
        if decision.until is None:
            raise UserError(f"{decision.reason.capitalize()}. `changeover doctor` says why.")
        headless, has_begun = self._store.run.headless, self._origin.current is not None
        if not policy.may_wait(decision, wait=self._wait, headless=headless, has_begun=has_begun):
            self._machine.notify(Notice.about("error", decision, self._origin.current))
            when = decision.time_note(self._machine.now())
            raise OutOfQuotaError(f"{decision.reason}{when}. With --wait, the run sleeps until then.")
