"""Calls the user when an agent needs them, or has finished work that nobody was watching."""

from collections.abc import Mapping, Sequence

from changeover.agents.engine.readiness import Hindrance
from changeover.core import policy
from changeover.notify.notice import Notice
from changeover.supervisor.machine import Machine
from changeover.supervisor.monitor import Monitor
from changeover.supervisor.run_store import RunStore

_LOOK_EVERY_SECONDS = 2
# Words can be written a moment before the tool call that comes with them.
_SETTLE_SECONDS = 2
# The rest of the chain is reported once the agent has drawn its screen, which would cover an earlier line.
_DRAWING_SECONDS = 3
_AWAITED = {"approval": "an approval", "answer": "an answer", "either": "an approval or an answer"}


class Attention:
    """Watches over one leg. No message holds anything from the conversation."""

    def __init__(self, machine: Machine, store: RunStore, monitor: Monitor, *, has_work: bool) -> None:
        """`has_work` says whether the agent was started with a prompt or a handoff."""
        self._machine, self._store, self._monitor, self._has_work = machine, store, monitor, has_work
        self._looked_at = self._needed_since = self._started_at = store.leg.started_at
        self._has_called = False
        self._reported: Mapping[str, Sequence[Hindrance]] = {}
        self._finished_at: float | None = None
        """The time of the last reply of the turn that was last seen to have ended."""

    def look(self) -> None:
        now, run = self._machine.now(), self._store.run
        self._report_chain(now)
        if run.headless or run.waiting_until or abs(now - self._looked_at) < _LOOK_EVERY_SECONDS:
            return
        self._looked_at, activity = now, self._machine.activity()
        self._call_if_needed(self._need(activity, now), now)
        is_idle = activity == "idle" if activity else self._monitor.latest.idle
        if is_idle and now - (self._monitor.worked_at or now) >= _SETTLE_SECONDS:
            self.finish()

    def finish(self) -> None:
        """The turn or the agent has ended. If that was the end of unattended work, say so once."""
        monitor, machine, name = self._monitor, self._machine, self._store.run.current
        is_running = monitor.agent.exit_status() is None
        if monitor.worked_at == self._finished_at or monitor.is_stopped:
            return
        if is_running and monitor.memo.background:
            return
        self._finished_at = monitor.worked_at
        if policy.is_unattended(self._store.task, machine.typing().last_key_at, machine.now()):
            machine.notify(Notice(kind="finish", reason="", source=name))

    def _need(self, activity: str | None, now: float) -> str | None:
        """What the agent is waiting for from the user, if anything."""
        monitor = self._monitor
        if monitor.is_stopped:  # The user's channels have heard of a limit already.
            is_error = monitor.latest.failure is not None and monitor.latest.failure.refusal is None
            return "a prompt, since its turn ended in an error" if is_error else None
        if activity in _AWAITED:
            return _AWAITED[activity]
        # No agent opens its session until its questions about a login, the folder or an update are answered.
        is_held_up = self._has_work and not monitor.has_begun and monitor.agent.session is None
        is_late = now - self._started_at >= policy.ATTENTION_SECONDS
        return "an answer before it starts" if is_held_up and is_late else None

    def _call_if_needed(self, need: str | None, now: float) -> None:
        last_key_at, run = self._machine.typing().last_key_at, self._store.run
        if need != run.waiting_for or not last_key_at <= self._needed_since <= now:
            self._needed_since, self._has_called = now, False
        if need != run.waiting_for:
            self._store.publish(waiting_for=need)
        has_waited = now - self._needed_since >= policy.ATTENTION_SECONDS
        if need and has_waited and not self._has_called:
            self._has_called = True
            reason = f"{run.current} is waiting for {need}"
            self._machine.notify(Notice(kind="attention", reason=reason, source=run.current))

    def _report_chain(self, now: float) -> None:
        """Tell the user, once, what the check at the start has found wrong with the other models."""
        run, found = self._store.run, self._machine.hindrances_found()
        if found == self._reported or (not run.headless and 0 <= now - self._started_at < _DRAWING_SECONDS):
            return
        news = {name: some for name, some in found.items() if some and name not in self._reported}
        self._reported, lines, unready = found, [], {}
        for name, hindrances in found.items():
            why, is_sure = (
                " ".join(each.text for each in hindrances),
                any(each.is_sure for each in hindrances),
            )
            if is_sure and name != run.current:
                unready[name] = why
            if name in news:
                lines.append(f"{name} {'could not' if is_sure else 'might fail to'} take over: {why}")
        if lines and run.switched_at is None:
            self._machine.tell(" ".join(lines))
        if unready != run.unready:
            self._store.publish(unready=unready)
