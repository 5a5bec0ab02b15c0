"""Supervises one leg: follows its agent until it ends, or until the work is taken from it.

The order of a switch is: write the handoff, record the intent, stop the agent, refresh the handoff.
A crash between any two steps leaves what `pickup` needs.
"""

import contextlib
import signal
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from changeover.agents.engine.failures import rejects_request
from changeover.agents.engine.hook_protocol import is_whole_as_text
from changeover.core import policy
from changeover.core.decisions import Carrier, Decision
from changeover.core.errors import OutOfQuotaError, UserError
from changeover.core.wording import listed_commands
from changeover.notify.notice import Notice
from changeover.redaction.secrets import redact
from changeover.state import proposals
from changeover.state.faults import describe
from changeover.supervisor.attention import Attention
from changeover.supervisor.machine import Handoff, Machine
from changeover.supervisor.monitor import Monitor
from changeover.supervisor.run_store import RunStore
from changeover.supervisor.waiting import Wait
from changeover.system.keys import Sent

# Each poll costs about half a millisecond, and an idle run may use 0.5% of a core.
POLL_SECONDS = 0.15
HOW_TO_GO_ON = "The handoff is written; `changeover pickup` carries on."
_CTRL_C_ON_WINDOWS = 0xC000013A
_ENDED_BY_USER = (0, 128 + signal.SIGINT, -signal.SIGINT, _CTRL_C_ON_WINDOWS)


class FailedLaunch(Struct, frozen=True, kw_only=True):
    """The agent was switched to, and ended before it reached its model."""

    problem: str


class Rejection(Struct, frozen=True, kw_only=True):
    """The agent or its server turned down the session that it was given. The model is not at fault."""

    problem: str


class LegSupervisor:
    def __init__(
        self,
        machine: Machine,
        store: RunStore,
        monitor: Monitor,
        handoff: Handoff | None,
        carrier: Carrier,
        *,
        wait: bool | None,
    ) -> None:
        self._machine, self._store, self._monitor, self._wait_flag = machine, store, monitor, wait
        self._attention = Attention(machine, store, monitor, has_work=bool(handoff or store.held_prompt))
        self._wait: Wait | None = None
        """Set while work that was cut off waits to go on, with the agent's interface still open."""
        self._carrier = carrier
        self.handoff = handoff
        """The handoff that this leg began with, until a newer one is written."""
        self._told: set[str] = set()
        self._waiting_since: float | None = None
        """The time of the refusal whose switch waits for the user to finish typing."""

    def follow(self) -> Decision | FailedLaunch | Rejection | int:
        """Poll until the agent is gone. Returns the next decision, or the run's exit status."""
        while True:
            status = self._monitor.agent.exit_status()
            with self._surviving("supervisor"):
                self._monitor.observe()
            if not self._machine.signal_received() and (problem := self._why_rejected(status)):
                return self._rejected(problem)
            with self._surviving("supervisor"):
                if status is None and (decision := self._poll()):
                    return decision
            with self._surviving("supervisor"):
                self._attention.look()
            # Check for a signal first. Ctrl-C also ends the agent, and that must not look like a crash.
            if received := self._machine.signal_received():
                self._stop()
                self._close("the run was stopped", resumable=True)
                return 128 + received
            if status is not None:
                return self._ended(status)
            self._machine.sleep(POLL_SECONDS)

    def _why_rejected(self, status: int | None) -> str | None:
        """The error with which the launch's first request failed, if its carrier may be the cause."""
        seen, kind = self._monitor.latest, self._carrier.kind
        if kind == "handoff" or self._monitor.has_begun:
            return None
        if seen.failure and seen.failure.at >= self._store.leg.started_at and seen.idle is not False:
            return seen.failure.message if rejects_request(seen.failure) else None
        # An agent that exits at once in its own session would do so in any other.
        if kind != "own_session" and status is not None and status > 0 and status not in _ENDED_BY_USER:
            return self._monitor.agent.error or f"it exited with status {status}"
        return None

    def _rejected(self, problem: str) -> Rejection:
        """Stop the agent. Its session is about to be taken back, so a prompt sent into it is carried."""
        held, sent = self._store.held_prompt, self._machine.typing().sent
        self._stop()
        # The terminal forgets a prompt that the agent got. One that it still holds goes to the next agent.
        waiting = self._machine.typing().sent
        is_waiting = sent and waiting and waiting.text.startswith(sent.text)
        is_carried = is_waiting or self._store.held_prompt != held
        self._settle_typing(Decision(action="switch", reason=problem), None if is_carried else sent)
        return Rejection(problem=problem)

    def _poll(self) -> Decision | FailedLaunch | None:
        if proposal := proposals.pending_proposal(self._store.run):
            return self._serve(proposal)
        if self._monitor.is_refused and not self._store.run.headless:  # a headless agent is about to exit
            if self._waits_for_user():
                return None
            try:
                return self._after_refusal()
            except UserError as error:
                self._machine.tell(describe(error))
            finally:
                self._monitor.is_refused = False
        elif self._store.run.headless and self._monitor.is_overdue_to_exit:
            self._monitor.agent.stop()
        elif self._monitor.failure and not self._store.run.headless:
            return self._after_failure()
        elif self._wait:
            return self._after_waiting(self._wait)
        elif (
            self._monitor.is_between_turns()
            and (decision := self._monitor.decide("prompt")).action == "switch"
        ):
            self._write_first_handoff(decision)
            return self._leave(decision)
        return None

    def _waits_for_user(self) -> bool:
        """Whether the switch after a refusal waits for the user's typing. If so, they are told once."""
        if not self._monitor.is_user_typing():
            return False
        if self._waiting_since != self._monitor.refused_at:
            decision = self._monitor.decide("refusal")
            if not policy.leaves_agent(decision, wait=self._wait_flag):
                return False
            self._waiting_since = self._monitor.refused_at
            if self._machine.typing().has_draft and decision.action == "switch":
                self._machine.tell(f"{decision.reason}. Finish your prompt: it goes to {decision.target}.")
        return True

    def _serve(self, proposal: proposals.Proposal) -> Decision | None:
        store, chain = self._store, self._store.run.settings.chain
        try:
            if proposal.model and all(model.name != proposal.model.name for model in chain):
                store.publish(settings=replace(store.run.settings, chain=[*chain, proposal.model]))
            decision = self._monitor.decide(proposal.moment, proposal)
            if decision.action == "switch":
                self._write_first_handoff(decision, proposal.prompt)
        except Exception as error:
            self._report("switch", error)
            decision = Decision(action="stay", reason=describe(error))
        if not store.answer(proposal, decision):
            return None
        # Let the hook block the prompt first. If it were killed before that, the prompt would go through.
        proposals.await_receipt(store.run, proposal, self._machine.sleep)
        return self._leave(decision)

    def _after_refusal(self) -> Decision | None:
        try:
            decision = self._monitor.decide("refusal")
            self._write_first_handoff(decision)
        except Exception as error:
            self._machine.log_fault("switch", error)
            name = self._store.run.current
            reason = f"{name} hit its usage limit, but the work was not moved: {describe(error)}"
            self._machine.notify(Notice(kind="error", reason=reason, source=name))
            raise UserError(reason) from error
        if self._leaves_now(decision):
            return self._leave(decision, self._monitor.sent_since_refusal())
        if not self._begin_wait(decision):
            hint = " The handoff is written; `changeover switch` moves the work on."
            said = f"{decision.reason}{decision.time_note(self._machine.now())}."
            self._machine.tell(said if decision.action == "wait" else said + hint)
            self._machine.notify(Notice.about("error", decision, self._store.run.current))
        return None

    def _after_failure(self) -> Decision | FailedLaunch | None:
        """An error other than a limit has ended the turn, and the agent's interface is still open."""
        if self._monitor.has_outage:
            return self._after_outage()
        self._monitor.failure = None
        self._end_wait()
        last_key_at = self._machine.typing().last_key_at
        is_switched_to = self._store.run.switched_at is not None and not self._monitor.has_begun
        if is_switched_to and policy.was_moved_unattended(self._store.task, last_key_at):
            self._stop()
            return FailedLaunch(problem="its first request failed. Check its login")
        return None

    def _after_outage(self) -> Decision | None:
        decision = self._monitor.decide_on_outage()
        would_sleep = decision.action == "wait" and self._monitor.agent.exit_status() is not None
        if would_sleep and not self._outlasts_outage():
            return None
        if self._leaves_now(decision):
            self._write_first_handoff(decision)
            return self._leave(decision)
        self._begin_wait(decision)
        return None

    def _outlasts_outage(self) -> bool:
        run = self._store.run
        outage = run.outages.get(self._store.leg.model)
        return outage is None or policy.outlasts_outage(
            outage,
            wait=self._wait_flag,
            is_print_mode=run.is_print_mode,
            chain_length=len(run.settings.chain),
        )

    def _may_wait(self, decision: Decision) -> bool:
        return policy.may_wait(decision, wait=self._wait_flag, headless=self._store.run.headless)

    def _leaves_now(self, decision: Decision) -> bool:
        """Whether the leg ends. With no interface to keep open, a wait takes place between two legs."""
        has_ended = self._monitor.agent.exit_status() is not None
        return policy.leaves_agent(decision, wait=self._wait_flag) or (has_ended and self._may_wait(decision))

    def _begin_wait(self, decision: Decision) -> bool:
        """Returns whether the work will go on by itself."""
        self._end_wait()
        if self._may_wait(decision):
            advice = "The work then goes on by itself; any key cancels that."
            self._wait = Wait(self._machine, self._store, decision, advice)
        return self._wait is not None

    def _after_waiting(self, wait: Wait) -> Decision | None:
        """Take the work up once it is time, unless the agent or the user has done something meanwhile."""
        if not self._monitor.is_stopped or wait.has_user_acted():
            self._end_wait()
            if self._monitor.is_stopped:
                self._machine.tell("Cancelled. Changeover will not go on by itself.")
            return None
        if not wait.is_time_to_look():
            return None
        decision = self._monitor.decide_after(wait.decision)
        if decision.action != "switch":
            wait.go_on(decision)
            return None
        self._end_wait()
        try:
            self._write_first_handoff(decision)
        except Exception as error:
            reason = f"{decision.reason}, but the work did not go on: {describe(error)}"
            self._machine.notify(Notice(kind="error", reason=reason, source=self._store.run.current))
            raise
        return self._leave(decision)

    def _end_wait(self) -> None:
        if self._wait:
            self._wait = None
            self._store.publish(waiting_until=None, waiting_for=None)

    def _write_first_handoff(self, decision: Decision, prompt: str | None = None) -> None:
        """Write the handoff before the agent is stopped, so that a failure leaves the agent running."""
        task = self._store.task.with_last_leg(**self._leg_details())
        target = decision.target if decision.action == "switch" else None
        self.handoff = self._machine.write_handoff(
            task, decision.reason, target, prompt or self._store.held_prompt
        )

    def _leave(self, decision: Decision, undelivered: Sent | None = None) -> Decision:
        """Stop the agent, carry what the user typed, and refresh the handoff."""
        store, queued = self._store, self._monitor.queued
        held = store.held_prompt
        with self._surviving("switch"):
            queued.collect(self.handoff, decision)
        store.end_leg(self._machine.now(), decision.cause, decision.reason, **self._leg_details())
        self._stop()
        self._settle_typing(decision, undelivered if store.held_prompt == held else None)
        with self._surviving("switch"):
            self._drop_blocked_prompt()
        if self._monitor.agent.session is None:
            self._machine.tell(
                f"No session of {store.run.current} was found, so the handoff has nothing from it."
            )
        with self._surviving("switch"):  # If this fails, the first handoff is used.
            target = decision.target if decision.action == "switch" else None
            self.handoff = self._machine.write_handoff(
                store.task, decision.reason, target, store.held_prompt, again=True
            )
            queued.tell_of_lost(self.handoff)
        return decision

    def _settle_typing(self, decision: Decision, undelivered: Sent | None) -> None:
        """Carry what the user typed, or say that it was lost. A draft in progress moves to the next agent.

        `undelivered` is a prompt that no model got, such as one typed into the agent's limit dialog.
        """
        is_carried = policy.carries_draft(decision, self._machine.typing().last_key_at, self._machine.now())
        lost = [] if is_carried else [self._machine.take_draft()]
        if undelivered and is_whole_as_text(undelivered.text):
            if undelivered.is_exact:
                with self._surviving("switch"):
                    self._store.hold_too(undelivered.text)
            else:
                lost.append(undelivered.text)
        for text in filter(None, lost):
            self._machine.tell(f"your unsent draft was lost. It read: {redact(text)}", lasting=True)

    def _drop_blocked_prompt(self) -> None:
        """What the user's own hook kept from this agent's model is kept from the next one too."""
        prompt = self._store.held_prompt
        if prompt and self._monitor.agent.has_blocked(prompt):
            self._store.hold(None)
            said = (
                f"a hook of yours blocked the last prompt, so it was not sent on. It read: {redact(prompt)}"
            )
            self._machine.tell(said, lasting=True)

    def _stop(self) -> None:
        """End the agent, name the jobs that ended too, and keep a prompt that its hook was asking about."""
        if jobs := self._monitor.agent.stop():
            self._store.note_ended_jobs(jobs)
            self._machine.tell(
                f"ended with {self._store.run.current}: {listed_commands(jobs)}.", lasting=True
            )
        with self._surviving("switch"):
            if late := proposals.pending_proposal(self._store.run):
                if late.prompt:
                    self._store.hold_too(late.prompt)
                proposals.settle(self._store.run, late, Decision(action="stay", reason="the agent has ended"))

    def _ended(self, status: int) -> Decision | FailedLaunch | int:
        store, name = self._store, self._store.run.current
        by_user = status in _ENDED_BY_USER
        if self._monitor.is_refused and (store.run.headless or not by_user):
            self._stop()
            decision = self._after_refusal()
            is_last = decision is None or (decision.action == "wait" and not self._may_wait(decision))
            if is_last and self._monitor.latest.reading.is_in_grace:
                self._monitor.agent.finish()  # Nobody takes over, so its wrap-up is the run's answer.
            if decision:
                return decision
            store.end_leg(
                self._machine.now(), "refusal", f"{name} hit its usage limit", **self._leg_details()
            )
            return OutOfQuotaError.exit_status
        if self._monitor.has_outage and (store.run.headless or not by_user):
            self._stop()
            if decision := self._after_outage():
                return decision
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        if not by_user and not self._monitor.has_begun and store.run.switched_at is not None:
            self._stop()
            return FailedLaunch(problem=self._monitor.agent.error or f"it {how}")
        self._monitor.agent.finish()
        if not by_user:
            self._stop()
        elif status == 0:
            self._attention.finish()
        self._close(f"{name} {how}" if status else "the session ended", resumable=not by_user)
        return 128 - status if status < 0 else status

    def _close(self, reason: str, *, resumable: bool) -> None:
        store = self._store
        store.end_leg(self._machine.now(), "failure" if resumable else "exit", reason, **self._leg_details())
        has_work = self._monitor.has_begun or self.handoff is not None
        if has_work and (resumable or store.held_prompt):
            self._machine.write_handoff(store.task, reason, None, store.held_prompt)
            self._machine.tell(f"{reason}. {HOW_TO_GO_ON}")
            self._machine.notify(Notice(kind="error", reason=reason, source=store.run.current))

    def _leg_details(self) -> dict[str, object]:
        run, now = self._store.run, self._machine.now()
        windows = run.settings.standing(run.model, now).windows if run.model else ()
        read_only = self._monitor.memo.read_only
        return {
            "band": self._monitor.band,
            "ended_idle": not self._monitor.is_stopped and self._monitor.agent.says_it_is_idle(),
            "used_percent": max((window.used_percent for window in windows), default=None),
            "read_only": self._monitor.agent.is_read_only() if read_only is None else read_only,
        }

    @contextlib.contextmanager
    def _surviving(self, where: str) -> Iterator[None]:
        """Report an error and go on, so that a fault of ours never ends the user's work."""
        try:
            yield
        except Exception as error:
            self._report(where, error)

    def _report(self, where: str, error: Exception) -> None:
        line = describe(error)
        # A fault recurs at every poll with another temporary file's name, so the name is not compared.
        fault = f"{where} {getattr(error, 'strerror', None) or line}"
        if fault not in self._told:
            self._told.add(fault)
            self._machine.log_fault(where, error)
            self._machine.tell(line)
