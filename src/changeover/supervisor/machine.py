"""Everything that the supervisor does to the world, so that a simulation can stand in for it."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from msgspec import Struct

from changeover.agents.engine.launching import ResumeKind
from changeover.agents.engine.observations import Observation
from changeover.agents.engine.readiness import Activity, Hindrance
from changeover.core.decisions import Carrier
from changeover.core.events import Picture
from changeover.core.limits import Reading
from changeover.core.tasks import Session, Task
from changeover.handoff.build import Conversation
from changeover.notify.notice import Notice
from changeover.state.run import Run
from changeover.system.keys import Typing


class LaunchPlan(Struct, frozen=True, kw_only=True):
    """What one launch starts from."""

    model: str
    reason: str = ""
    """Why the work goes to this model."""
    handoff: str | None = None
    held_prompt: str | None = None
    resume: Session | None = None
    resume_kind: ResumeKind = "own"
    model_id: str | None = None
    """Overrides the model that the resumed session was last on."""
    images: Sequence[Picture] = ()
    welcome: str | None = None
    """Tells the user, on the new screen, why the work is there."""
    read_only: bool = False
    folder: str | None = None


class Handoff(Protocol):
    def prompt_to_send(self, held: str | None) -> str | None: ...

    def for_delivery(self, resuming: Session | None) -> str: ...

    def as_conversation(self) -> Conversation: ...

    def images(self, resuming: Session | None = None) -> list[Picture]: ...


class RunningAgent(Protocol):
    """A running agent."""

    @property
    def has_hooks(self) -> bool: ...

    @property
    def session(self) -> Session | None:
        """The session it has open, once that is known."""

    @property
    def error(self) -> str | None:
        """Why a headless agent failed, in its own words."""

    def observe(self) -> list[Observation]:
        """What it has written since the last call."""

    def exit_status(self) -> int | None:
        """None while it runs; negative if a signal ended it."""

    def is_read_only(self) -> bool: ...

    def says_it_is_idle(self) -> bool:
        """Only some agents say so, apart from what their transcript shows."""

    def has_blocked(self, prompt: str) -> bool:
        """Whether it has recorded that a hook of the user's own blocked `prompt`."""

    def stop(self) -> list[str]:
        """End it, and take the terminal back. Returns the commands of the jobs that ended with it."""

    def finish(self) -> None:
        """Print the answer of an agent that has ended by itself."""


class Machine(Protocol):
    """The clock, the terminal, the agents and their transcripts."""

    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...

    def signal_received(self) -> int | None:
        """The signal, if one has asked us to stop."""

    def typing(self) -> Typing: ...

    def take_draft(self) -> str:
        """Return what the user has typed and not sent, so that it is not pasted into the next agent."""

    def tell(self, line: str, *, lasting: bool = False) -> None:
        """A `lasting` line is shown again if the next agent's screen covers it."""

    def repeat_lasting_lines(self) -> None: ...

    def drop_input(self) -> None:
        """Discard keys that were meant for an agent, so that they do not reach the shell."""

    def log_fault(self, where: str, error: Exception) -> None: ...

    def no_orphans(self, run_folder: str) -> AbstractContextManager[object]:
        """Inside this context, the run's agent is ended if the supervisor is killed."""

    def notify(self, notice: Notice) -> None: ...

    def check_quota(self, model: str, patience_seconds: float) -> None:
        """Bring the model's limits up to date if they are stale, waiting no longer than this."""

    def obstacle(
        self, model: str, task: Task, held_prompt: str | None, patience_seconds: float
    ) -> str | None:
        """Why the model could not take `task` now, with the fix, where that shows without a launch."""

    def hindrances(self, model: str, task: Task) -> Sequence[Hindrance]:
        """What would keep the model from going on with `task` if nobody were at the keyboard."""

    def hindrances_found(self) -> Mapping[str, Sequence[Hindrance]]:
        """Those that have been found so far, by model. It never waits."""

    def activity(self) -> Activity | None:
        """What the running agent's interface is doing, if it tells."""

    def folder_for(self, task: Task) -> str:
        """Where the next agent starts: where the task's latest session works."""

    def twins_of(self, model: str, task: Task) -> set[str]:
        """The task's models that `policy.are_twins` pairs with this one."""

    def load(self, run: Run, carrier: Carrier, plan: LaunchPlan, handoff: Handoff) -> LaunchPlan | None:
        """Put the work into `carrier`, and return the plan that starts from it. None if it cannot be had."""

    def unload(self, run: Run, *, is_unwanted: bool) -> Session | None:
        """After the agent has ended: delete and return a session that we wrote and nobody used.

        `is_unwanted` takes back all that `load` put into the agent's folder.
        """

    def last_reading(self, session: Session) -> Reading:
        """How the session's transcript ends."""

    def write_handoff(
        self, task: Task, reason: str, target: str | None, held_prompt: str | None, *, again: bool = False
    ) -> Handoff: ...

    def start(self, run: Run, task: Task, plan: LaunchPlan) -> RunningAgent:
        """Raises `UserError` or `OSError` if the agent cannot be started."""
