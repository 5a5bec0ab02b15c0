"""Checking that what a launch sent has reached the model, and erasing the user's prompt once it has."""

import os
from collections.abc import Iterable

from changeover.agents.engine.launching import Invocation, Launch
from changeover.agents.engine.observations import Observation
from changeover.agents.engine.prompts import erase_prompt
from changeover.agents.registry import agent_named
from changeover.core.tasks import Session
from changeover.state.faults import log_fault


class Arrival:
    """Follows one launch until its first turn is over. Create it before the agent starts."""

    def __init__(self, launch: Launch, invocation: Invocation, now: float) -> None:
        self._launch, self._invocation = launch, invocation
        self._agent = agent_named(launch.model.agent)
        # A resumed session ends in an old reply. Some agents write whole seconds.
        self._started_at = int(now)
        self._old_times = (
            self._agent.live.observe(launch.resume).reading.outcome_times if launch.resume else set()
        )
        self.has_reached_model = self._has_replied = self._is_erased = False

    @property
    def hooks_are_silent(self) -> bool:
        """Whether the launch brought hooks, and the agent has reached its model without running any."""
        were_due = self._invocation.hooks == "launched" and self.has_reached_model
        return were_due and not os.path.exists(self._launch.files.session_file)

    def check(self, session: Session | None, observations: Iterable[Observation]) -> str | None:
        """Take in what the agent has just written. Returns a line for the user, at most once a launch."""
        line = None
        for seen in observations:
            new_times = {
                time for time in seen.reading.outcome_times - self._old_times if time >= self._started_at
            }
            self.has_reached_model |= bool(new_times)
            if session and seen.reading.replied_at in new_times and not self._has_replied:
                self._has_replied = True
                line = self._check_first_reply(session)
            if self._has_replied and seen.idle:
                self.close()
        return line

    def close(self) -> None:
        """Erase the user's prompt from the launch's files. Call it when the agent has ended, too."""
        if not self._is_erased:
            self._is_erased = True
            try:
                erase_prompt(self._launch)
            except OSError as error:  # The run's folder is deleted when the run ends.
                log_fault("erasing the held prompt", error)

    def _check_first_reply(self, session: Session) -> str | None:
        """Erase the prompt if the model has it, and report a carrier that failed.

        Where the model has to read the prompt from a file, its first reply is only that call.
        """
        has_arrived, request = self._invocation.has_arrived, self._launch.headed_prompt
        if request and any(
            request in text for text in (*self._invocation.argv, self._invocation.stdin or "")
        ):
            self.close()
        if has_arrived is None:
            return None
        if has_arrived(session):
            self.close()
            return None
        lost = " and your prompt" if request and not self._is_erased else ""
        cause = "its hooks did not run" if self._invocation.hook_context else "it attached no file"
        return (
            f"{self._agent.title} started without the handoff{lost}, because {cause}. "
            "It was told which file to read instead. Check that it does."
        )
