"""Finds out which session a running agent has open."""

import itertools
import os
import time

from changeover.agents.engine.launching import Invocation, Launch
from changeover.agents.registry import agent_named
from changeover.core.tasks import Session
from changeover.state.run import Run
from changeover.system.files import stamp

_SEARCH_EVERY_SECONDS = 1.0
_EARLIER_SESSIONS_NOTED = 50


class SessionFinder:
    """Our hooks report the session. Without them it is found by its id, or else by being new.

    If the user's own arguments go on with an earlier session, one that has changed counts as new.

    Create this before the agent starts, so that the sessions that were already there are known.
    """

    def __init__(self, run: Run, launch: Launch, invocation: Invocation) -> None:
        self._run, self._agent = run, agent_named(launch.model.agent)
        self._home = self._agent.home(launch.env)
        self.session = invocation.kept or launch.resume
        self.session_id = invocation.session_id
        self.has_hooks = invocation.hooks == "launched"
        self._may_have_installed_hooks = invocation.hooks == "installed"
        self._report_stamp: list[int] | None = None
        self._searched_at = 0.0
        is_identifiable = self.session_id or self.has_hooks or invocation.kept
        line = self._agent.launcher.command_line
        self._goes_on = not launch.handoff and line.has(launch.args, line.resume, line.continue_latest)
        self._earlier = set() if is_identifiable else set(map(self._state_of, self._recent_sessions()))

    @property
    def has_hook_reported(self) -> bool:
        return self._report_stamp is not None

    def change_to(self, session_id: str) -> None:
        """Follow the session that the agent now says it has open."""
        if not (self.session and self.session.id == session_id):
            self.session_id, self.session, self._searched_at = session_id, None, 0.0

    def update(self, *, has_ended: bool) -> None:
        report_stamp = stamp(self._run.files.session_file)
        if report_stamp != self._report_stamp:
            self._report_stamp = report_stamp
            self.session = self._run.reported_session() or self.session
            self.has_hooks |= self._may_have_installed_hooks
        if self.session:
            return
        # Searching is slow, so it is spaced out, unless an exit or a switch makes this the last chance.
        is_last_chance = has_ended or os.path.exists(self._run.files.request_file)
        if not is_last_chance and time.monotonic() < self._searched_at + _SEARCH_EVERY_SECONDS:
            return
        self._searched_at = time.monotonic()
        if self.session_id:
            self.session = self._agent.transcripts.session_by_id(self._home, self.session_id)
        elif not self.has_hooks:
            latest = self._recent_sessions(1)
            self.session = next((s for s in latest if self._state_of(s) not in self._earlier), None)

    def _state_of(self, session: Session) -> tuple[str, float | None]:
        return session.id, self._agent.transcripts.modified_at(session) if self._goes_on else None

    def _recent_sessions(self, count: int = _EARLIER_SESSIONS_NOTED) -> list[Session]:
        found = self._agent.transcripts.find_sessions(self._home, self._run.settings.layout.root)
        return list(itertools.islice(found, count))
