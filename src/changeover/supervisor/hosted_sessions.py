"""Moving the sessions of an agent that hosts its own: to a fallback near a limit, and back after it.

A pin ties a session to one model. It turns the host's own failover off,
so the way back is to clear it. Only a pin of ours is ever touched.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from changeover.agents.engine.hosting import HostedSession, Survey
from changeover.agents.protocols import Host
from changeover.agents.registry import Agent
from changeover.core.decisions import WAIVED, WARNED, Decision, Situation
from changeover.core.errors import UserError
from changeover.core.models import Model
from changeover.core.policy import decide, left_after
from changeover.core.tasks import Session
from changeover.core.windows import DAY
from changeover.handoff.bundle import hand_off
from changeover.notify.alerts import alert_once
from changeover.notify.notice import Notice
from changeover.notify.send import notify
from changeover.project.workspace import Workspace
from changeover.state.faults import log_fault
from changeover.state.layout import unique_name
from changeover.state.notes import task_in_progress
from changeover.state.situation import situation_without_run
from changeover.state.tasks import task_of
from changeover.system.files import load_value, save_document
from changeover.system.locks import Lock, LockBusyError

# A mark on a window: it is over the threshold, the session could not move, and the user has been told.
_STUCK = "stuck"
# Another mark: the handoff has been written for this window.
_HANDED_OFF = "handed_off"


class Pin(Struct, frozen=True, kw_only=True):
    model: str
    left: Mapping[str, Sequence[str]]
    at: float
    is_set: bool = False
    """False until the host has confirmed it."""
    heartbeats: int = 0


class _Pins(Struct, frozen=True, kw_only=True):
    pins: Mapping[str, Pin]


class HostedSessions:
    def __init__(self, workspace: Workspace, agent: Agent, host: Host, home: str) -> None:
        self._workspace, self._agent, self._host, self._home = workspace, agent, host, home
        self._account = agent.account({agent.home_variable or "": home})
        self._file = workspace.layout.pins_file(self._account)
        self._told: set[Notice] = set()

    def move_as_needed(self) -> Iterator[str]:
        """Look at each session once. Yields a line for each one that moves."""
        # If a lock is busy, another process is at work, or the next round tries again.
        with suppress(LockBusyError), Lock(self._file):
            survey, now = self._host.survey(self._home), time.time()
            for provider, reading in survey.readings.items():
                self._workspace.ledger.record(self._account_of(provider, survey), reading, now)
            # The latest goes last, so that its handoff is the one that `pickup` finds.
            for session in sorted(survey.sessions, key=lambda session: session.active_at):
                if session.models and (now - session.active_at < DAY or session.key in self._pins()):
                    yield from self._consider(session, survey, now)

    def release(self) -> None:
        """Clear every pin that we set. `uninstall` calls this, because nothing would clear them later."""
        if not self._pins():
            return
        with Lock(self._file, patience_seconds=60):
            pins = self._pins()
            for session in self._host.survey(self._home).sessions:
                if session.key in pins and session.pinned == pins[session.key].model:
                    self._host.pin(self._home, session.key, None)
            for key in pins:
                self._remember(key, None)

    def _consider(self, session: HostedSession, survey: Survey, now: float) -> Iterator[str]:
        workspace = Workspace(session.folder)
        chain = {name: self._model(name, survey) for name in session.models}
        pin = self._pins().get(session.key)
        if pin and pin.model != session.pinned:
            self._remember(session.key, None)
            if pin.is_set and session.pinned is None:  # the user has gone back, and that stands
                for name in pin.left.keys() & chain.keys():
                    workspace.ledger.mark(chain[name].account, pin.left[name], WAIVED)
            pin = None
        if session.pinned and not pin:
            return
        current = self._model(session.pinned or session.models[0], survey)
        situation = self._situation(workspace, session, [*(chain | {current.name: current}).values()], now)
        situation = replace(situation, current=current.name)
        if pin:
            situation = replace(situation, left=pin.left, switched_at=pin.at, heartbeats=pin.heartbeats)
        decision = decide(situation, workspace.rules, now)
        if decision.action == "switch" and decision.target:
            left = left_after(situation, decision, workspace.rules, now)
            self._move(workspace, session, decision, Pin(model=decision.target, left=left, at=now))
            self._notify(
                workspace,
                Notice.about("return" if decision.cause == "return" else "switch", decision, current.name),
            )
            yield f"{session.key}: {decision.reason}. Over to {decision.target}."
        elif pin and decision.delayed:
            self._remember(session.key, replace(pin, heartbeats=pin.heartbeats + 1))
            if pin.heartbeats + 1 == workspace.rules.max_heartbeats:
                self._notify(workspace, Notice.about("error", decision, current.name))
        elif decision.windows:
            self._warn(workspace, session, decision, current)

    def _situation(
        self, workspace: Workspace, session: HostedSession, chain: Sequence[Model], now: float
    ) -> Situation:
        settings = replace(workspace.settings([]), chain=chain)
        task = task_of(workspace.layout, Session(agent=self._agent.name, id=session.id, path=""), now)
        return replace(
            situation_without_run(settings, "prompt", now),
            can_hold=not session.is_busy,
            background_tasks=session.has_subagents,
            task_in_progress=task_in_progress(workspace.layout, task.id),
        )

    def _move(self, workspace: Workspace, session: HostedSession, decision: Decision, pin: Pin) -> None:
        if pin.model == session.models[0]:
            self._host.pin(self._home, session.key, None)
            self._remember(session.key, None)
            return
        self._write_handoff(workspace, session, decision)
        if session.pinned is None:
            self._remember(session.key, pin)  # Recorded first, so that a crash leaves no unknown pin.
        self._host.pin(self._home, session.key, pin.model)
        self._remember(session.key, replace(pin, is_set=True))

    def _warn(self, workspace: Workspace, session: HostedSession, decision: Decision, current: Model) -> None:
        def write_handoff() -> None:
            if workspace.ledger.mark(current.account, decision.windows, _HANDED_OFF):
                self._write_handoff(workspace, session, decision)

        send, mark = partial(self._notify, workspace), _STUCK if decision.cause == "threshold" else WARNED
        alert_once(workspace.ledger, current, decision, send, write_handoff=write_handoff, mark=mark)

    def _write_handoff(self, workspace: Workspace, hosted: HostedSession, decision: Decision) -> None:
        try:
            if session := self._agent.transcripts.session_by_id(self._home, hosted.id):
                hand_off(workspace, session, decision.reason, target=decision.target)
        except (UserError, OSError) as error:  # the session keeps its history, so it can move all the same
            log_fault(f"tend {self._agent.name}", error)

    def _notify(self, workspace: Workspace, notice: Notice) -> None:
        """Send a notice once, however many sessions it is true of."""
        if notice not in self._told:
            self._told.add(notice)
            notify(workspace, notice)

    def _model(self, name: str, survey: Survey) -> Model:
        account = self._account_of(survey.providers[name], survey)
        return Model(name=name, agent=self._agent.name, account=account, model_id=name)

    def _account_of(self, provider: str, survey: Survey) -> str:
        is_main = provider == survey.main_provider
        return self._account if is_main else unique_name(self._account + provider, provider)

    def _pins(self) -> dict[str, Pin]:
        stored = load_value(self._file, _Pins)
        return dict(stored.pins) if stored else {}

    def _remember(self, key: str, pin: Pin | None) -> None:
        pins = self._pins() | {key: pin}
        save_document(self._file, {"pins": {key: pin for key, pin in pins.items() if pin}}, durable=True)
