"""Work that has stopped at a limit or an outage, and that will go on by itself."""

from changeover.core.decisions import Decision
from changeover.notify.notice import Notice
from changeover.supervisor.machine import Machine
from changeover.supervisor.run_store import RunStore

_LOOK_EVERY_SECONDS = 1
# On Windows the time of the last key is worked out anew at each look.
_KEY_TIME_WOBBLE_SECONDS = 0.1
# Limits can be reset early, but usage endpoints throttle those who poll them.
_ASK_EVERY_SECONDS = 15 * 60
# The user's channels hear of an outage once, when this many turns in a row have died of it.
_DEATHS_WORTH_TELLING = 3


class Wait:
    """Shows one wait to the user, on the screen, on their channels and in `status`."""

    def __init__(self, machine: Machine, store: RunStore, decision: Decision, how_to_cancel: str) -> None:
        self._machine, self._store, self.decision = machine, store, decision
        self._asked_at = self._looked_at = machine.now()
        self._how_to_cancel, self._last_key_at = how_to_cancel, machine.typing().last_key_at
        outage = store.run.outages.get(store.run.current or "")
        if decision.cause != "outage" or (outage and outage.deaths == _DEATHS_WORTH_TELLING):
            machine.notify(Notice.about("error", decision, store.run.current))
        self._show()

    def has_user_acted(self) -> bool:
        """Whether a key has been pressed since. The clock may be set back, so any change counts."""
        return abs(self._machine.typing().last_key_at - self._last_key_at) > _KEY_TIME_WOBBLE_SECONDS

    def is_time_to_look(self) -> bool:
        """Asking the policy reads every account's limits, which is too costly for each poll."""
        now = self._machine.now()
        is_time = abs(now - self._looked_at) >= _LOOK_EVERY_SECONDS
        if is_time:
            self._looked_at = now
        return is_time

    def go_on(self, decision: Decision) -> None:
        """Keep waiting, as `decision` now says. Now and then, the spent models are asked for their quota."""
        now, earlier, self.decision = self._machine.now(), self.decision, decision
        if (decision.target, decision.until) != (earlier.target, earlier.until):
            self._show()
        if abs(now - self._asked_at) > _ASK_EVERY_SECONDS:
            self._asked_at = now
            for model in self._store.run.settings.chain:
                if self._store.run.standing(model, now).exhausted_until(now):
                    self._machine.check_quota(model.name, 0)

    def _show(self) -> None:
        decision, now = self.decision, self._machine.now()
        what = f"another try with {decision.target}" if decision.is_retry else f"{decision.target}'s reset"
        self._machine.tell(f"{decision.reason}{decision.time_note(now)}. {self._how_to_cancel}")
        self._store.publish(waiting_until=decision.until, waiting_for=what if decision.target else "a model")
