"""Watching over an agent that no run launched."""

import time
from collections.abc import Hashable, Iterator
from functools import partial

from changeover.agents.registry import agent_named
from changeover.core import wording
from changeover.core.policy import decide_for_onlooker
from changeover.core.tasks import Session
from changeover.handoff.bundle import PICKUP_ADVICE, hand_off
from changeover.handoff.sessions import latest_session
from changeover.notify.alerts import alert_once
from changeover.notify.send import notify
from changeover.project.usage import ask_cli, is_stale
from changeover.project.workspace import Workspace
from changeover.state.run import live_runs
from changeover.state.situation import situation_without_run
from changeover.system.files import stamp
from changeover.views.context import context_report
from changeover.views.polling import Throttle


class Watcher:
    """Follows whichever of the worktree's sessions is the latest."""

    def __init__(self, workspace: Workspace, name: str | None) -> None:
        self._workspace, self._name = workspace, name
        self._search = Throttle(2, share=0.005)
        self._watches: dict[str, SessionWatch] = {}
        self._latest_id: str | None = None

    def poll(self) -> Iterator[str]:
        """Yield a line for each thing that has happened since the last poll."""
        if self._search.is_due:
            with self._search.turn():
                latest = latest_session(self._workspace, self._name)
            if latest and latest.id != self._latest_id:
                self._latest_id = latest.id
                self._watches.setdefault(latest.id, SessionWatch(self._workspace, latest))
                yield f"Watching {latest.agent} session {latest.id}."
        if self._latest_id:
            yield from self._watches[self._latest_id].poll()


class SessionWatch:
    def __init__(self, workspace: Workspace, session: Session) -> None:
        self._workspace, self._session = workspace, session
        self._agent, self._model = agent_named(session.agent), workspace.model_of(session)
        self._modified_at: float | None = None
        self._limits_stamp: list[int] | None = None
        self._band: str | None = None
        self._said: set[Hashable] = set()
        self._handoff_reason: str | None = None
        self._handoff_is_behind = False
        self._rewrite = Throttle(1, share=0.1)

    def poll(self) -> Iterator[str]:
        workspace, account = self._workspace, self._model.account
        modified_at = self._agent.transcripts.modified_at(self._session)
        if has_changed := modified_at != self._modified_at:
            self._modified_at, self._handoff_is_behind = modified_at, True
            if not self._is_supervised():  # its run knows better which account is paying
                workspace.ledger.record(account, self._agent.live.observe(self._session).reading, time.time())
            yield from self._band_news()
        limits_stamp = stamp(workspace.layout.limits_file(account))
        if has_changed or limits_stamp != self._limits_stamp:
            yield from self._limit_news(time.time())
            self._limits_stamp = limits_stamp
        if self._handoff_reason and self._handoff_is_behind and self._rewrite.is_due:
            self._write_handoff(self._handoff_reason)
        # Some transcripts hold no limits. A session that is idle uses none, so then nothing is asked.
        if has_changed and is_stale(workspace, workspace.ledger.load(account), time.time()):
            ask_cli(workspace, self._model)

    def _band_news(self) -> Iterator[str]:
        context = context_report(self._workspace, self._session)
        if (band := context.known_band) and context.working is not None and band.name != self._band:
            self._band = band.name
            yield f"The context is {band.name}, with a {wording.working_set(context.working)}. {band.advice}"

    def _limit_news(self, now: float) -> Iterator[str]:
        settings = self._workspace.settings([])
        situation = situation_without_run(settings, "turn_end", now, current=self._model)
        standing, decision = situation.chain[0], decide_for_onlooker(situation, settings.rules, now)
        if decision.cause is None:
            self._said.clear()
            self._handoff_reason = None
            return
        news = (decision.cause, standing.refused_until or tuple(sorted(decision.windows)))
        if news in self._said:
            return
        line = f"{decision.reason}{decision.time_note(now)}."
        if not self._is_supervised():
            alert_once(
                settings.ledger,
                self._model,
                decision,
                partial(notify, self._workspace),
                write_handoff=partial(self._write_handoff, decision.reason),
            )
            if decision.needs_handoff:
                line = f"{line} {PICKUP_ADVICE}"
        self._said.add(news)
        yield line

    def _is_supervised(self) -> bool:
        sessions = (run.reported_session() for run in live_runs(self._workspace.layout))
        return any(session and session.id == self._session.id for session in sessions)

    def _write_handoff(self, reason: str) -> None:
        with self._rewrite.turn():
            hand_off(self._workspace, self._session, reason, replace_latest=self._handoff_reason is not None)
        self._handoff_reason, self._handoff_is_behind = reason, False
