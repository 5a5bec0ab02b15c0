"""What an adapter is: four plain modules, and four optional ones. Each satisfies one of these."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

    from changeover.agents.engine.enforcing import Lapse, Seat
    from changeover.agents.engine.hosting import Survey
    from changeover.agents.engine.launching import Invocation, Launch, Output
    from changeover.agents.engine.sessions import Wanted
    from changeover.agents.engine.setup import Edit
    from changeover.agents.engine.signals import Answer, HookEvent, Observation, StatusEvent
    from changeover.core.events import Event
    from changeover.core.limits import Reading
    from changeover.core.models import Model
    from changeover.core.tasks import Session
    from changeover.guardrails.rules import Action, Guardrails
    from changeover.system.processes import OpenSession

Json = dict[str, Any]


class Live(Protocol):
    """`live.py`: the running agent. On the hook path, so it imports next to nothing."""

    def parse_hook(self, payload: Json) -> HookEvent | None:
        """None for an event that we have no use for, or that another agent sent."""

    def render_answer(self, event: HookEvent, answer: Answer) -> Json: ...

    def parse_status(self, payload: Json, now: float) -> StatusEvent | None:
        """None if the agent has no status line, or another agent sent this one."""

    def observe(self, session: Session) -> Observation:
        """Read the two ends of the session, at a cost that does not grow with it."""


class Transcripts(Protocol):
    """`transcript.py`: sessions at rest."""

    def find_sessions(
        self, home: str, root: str | None, is_wanted: Wanted | None = None
    ) -> Iterator[Session]:
        """The user's own sessions in the worktree `root`, or with None in any, the latest first.

        `is_wanted` only saves work: an agent that need not open a file for each session may ignore it.
        """

    def session_by_id(self, home: str, session_id: str) -> Session | None: ...

    def session_at(self, path: str) -> Session | None:
        """The session in this file, or None if the file is not this agent's."""

    def modified_at(self, session: Session) -> float | None:
        """When the session last changed, or None if it is gone."""

    def working_folder(self, session: Session) -> str | None:
        """Where the session now works, if that is known. The cost does not grow with the session."""

    def read_events(self, session: Session) -> Iterator[Event]:
        """Everything that happened, in order, in one pass and in bounded memory."""


class Launcher(Protocol):
    """`launch.py`: starting the agent."""

    def invocation(self, launch: Launch) -> Invocation:
        """Raises `UserError` if the model cannot take the work."""

    def parse_output(self, line: str, now: float) -> Output | None: ...

    def was_read_only(self, session: Session) -> bool:
        """Whether the session was last in plan or read-only mode."""

    def ask_usage(self, model: Model, executable: str, env: Mapping[str, str]) -> Reading | None:
        """Ask the agent's own CLI, with no model call. None if it does not know."""


class Setup(Protocol):
    """`settings.py`: what `init` installs, `uninstall` removes and `doctor` checks."""

    def edits(self, home: str, project: str | None) -> list[Edit]:
        """For the account in `home`: everywhere, or in the worktree `project` alone. May be empty."""

    def sample_payload(self, event: str | None, folder: str) -> Json:
        """What the agent would send to this hook, or for None to the status line, working in `folder`."""


Adapter = tuple[Live, Transcripts, Launcher, Setup]
"""The registry loads modules by name, so each `__init__.py` assigns its own to this for mypy to check."""


class Guard(Protocol):
    """`guardrails.py`, optional: the agent's own rules, and its enforcement of other agents' rules."""

    def read(self, home: str, args: Sequence[str], folder: str) -> Guardrails:
        """The rules that the account in `home` honours when it is started in `folder` with `args`."""

    def rule_arguments(self, args: Sequence[str], folder: str) -> list[str]:
        """Those of `args` that `read` needs, in a form that is safe to store and holds in any folder."""

    def unenforced(self, needed: Guardrails, seat: Seat) -> Lapse | None:
        """Those of `needed` that would not hold in this launch. `launch.py` enforces all the others."""

    def actions(self, payload: Json) -> Iterator[Action]:
        """What the tool call in a hook's payload is about to do, for the guard hook to judge."""


class Sample(Protocol):
    """`sample.py`, optional: gives `gauge --self-test` a session to read."""

    def records(self, fills: Sequence[int]) -> Iterator[Json]:
        """The lines of a session with one reply at each of these fills."""


class Autoresume(Protocol):
    """`autoresume.py`, optional: for an agent that goes on by itself once its limit has reset."""

    def open_session(self, session: Session) -> OpenSession | None:
        """The running agent that has `session` open."""


class Host(Protocol):
    """`host.py`, optional: for an agent that runs its sessions itself, and moves them between models.

    Both functions raise `UserError` if it does not answer.
    """

    def survey(self, home: str) -> Survey: ...

    def pin(self, home: str, key: str, model: str | None) -> None:
        """None leaves the choice to the host again."""
