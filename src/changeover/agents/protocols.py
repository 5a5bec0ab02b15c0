"""The optional parts of an `Agent`. A plain module can satisfy a protocol. See also `engine.launcher`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from changeover.system.stored import Json

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from changeover.agents.engine.enforcing import Lapse, Seat
    from changeover.agents.engine.hook_events import Answer, HookEvent, StatusEvent
    from changeover.agents.engine.hosting import Survey
    from changeover.agents.engine.installation import Edit
    from changeover.agents.engine.observations import Observation
    from changeover.agents.engine.sessions import Wanted
    from changeover.agents.engine.table_reader import Observer
    from changeover.agents.engine.tables import Table
    from changeover.core.events import Event
    from changeover.core.gauge import ChosenCompaction
    from changeover.core.tasks import Session, TokenCount
    from changeover.guardrails.rules import Action, Guardrails
    from changeover.system.processes import OpenSession


def _observe_nothing(session: Session) -> Observation:
    # Imported here, so that a module which only needs a type of this one does not load the limits too.
    from changeover.agents.engine.observations import Observation

    return Observation()


class Live(Struct, frozen=True, kw_only=True):
    """What a running agent tells us. By default that is nothing."""

    parse_hook: Callable[[Json], HookEvent | None] = lambda payload: None
    """Returns None for an event that we have no use for, or that another agent sent."""
    render_answer: Callable[[HookEvent, Answer], Json] = lambda event, answer: {}
    parse_status: Callable[[Json, float], StatusEvent | None] = lambda payload, now: None
    """Reads a status line's payload. Returns None if another agent sent it."""
    observe: Callable[[Session], Observation] = _observe_nothing
    """Reads the two ends of the session, at a cost that does not grow with it."""
    table: Table | None = None
    """Lets the fast path answer the agent's everyday calls."""
    observer: Observer | None = None
    """What reads the table's `ends`, if it has them."""
    chosen_compaction: Callable[[str, Sequence[str], Mapping[str, str], str], ChosenCompaction] | None = None
    """Reads the user's settings for a launch, given its account's folder, arguments, variables and folder."""
    was_blocked: Callable[[Session, str], bool] | None = None
    """Whether a hook of the user's own has just blocked this prompt, for an agent that records it."""


NOTHING_LIVE = Live()


class Transcripts(Protocol):
    """Finds and reads sessions. `SessionFiles` does it for an agent that keeps each in a file."""

    def find_sessions(
        self, home: str, root: str | None, is_wanted: Wanted | None = None, other_roots: Sequence[str] = ()
    ) -> Iterator[Session]:
        """The user's own sessions in the worktree `root`, or with None in any, the latest first.

        Those in `other_roots` are found too, in the same pass over the files.
        `is_wanted` only saves work: an agent that need not open a file for each session may ignore it.
        """

    def session_by_id(self, home: str, session_id: str) -> Session | None: ...

    def session_at(self, path: str) -> Session | None:
        """The session in this file, or None if the file is not this agent's."""

    def modified_at(self, session: Session) -> float | None:
        """When the session last changed, or None if it is gone."""

    def working_folder(self, session: Session) -> str | None:
        """Where the session now works, if that is known. The cost does not grow with the session."""

    @property
    def read_events(self) -> Callable[[Session], Iterator[Event]]:
        """Everything that happened, in order, in one pass and in bounded memory."""


class Writer(Protocol):
    """Lets a conversation go on in this agent: one from elsewhere, or one of another model or account."""

    @property
    def hides_handoff(self) -> bool:
        """Whether a session of ours keeps the handoff off the screen, and so is of use with no turns."""

    def write_session(self, seat: Seat, exchanges: Sequence[tuple[str, str]]) -> Session:
        """Write a new session whose turns are these prompts and replies."""

    def files_of(self, session: Session, home: str) -> Iterable[str]:
        """What another account needs to resume the session, which is in `home`. The transcript is first."""

    def usual_model(self, seat: Seat, session: Session, last_model: str) -> str | None:
        """The id of the model that a new session would have. Resumed, this one would keep `last_model`."""

    def capacity_tokens(self, seat: Seat, model_id: str | None) -> int | None:
        """The fill at which the model compacts, if that is known to be less than usual."""


class SessionFacts(Struct, frozen=True, kw_only=True):
    """What only some agents record about a session."""

    was_headless: Callable[[Session], bool] = lambda session: False
    """Whether it had no interface, as when a script or a plugin starts the agent."""
    is_archived: Callable[[Session], bool] = lambda session: False
    """An archived session can be read, but its agent does not resume it."""
    token_counts: Callable[[Session], Iterable[tuple[float, TokenCount]]] = lambda session: ()
    """The time and the cost of each request, without those of subagents."""


NO_FACTS = SessionFacts()


class Installation(Protocol):
    """What `init` installs, `uninstall` removes and `doctor` checks."""

    def edits(self, home: str, project: str | None) -> list[Edit]:
        """For the account in `home`: everywhere, or in the worktree `project` alone. May be empty."""


class HookInstallation(Installation, Protocol):
    """An installation that includes hooks or a status line, which `doctor` tries out."""

    def sample_payload(self, event: str | None, folder: str) -> Json:
        """What the agent would send to this hook, or for None to the status line, working in `folder`."""


class OwnRules(Protocol):
    """Reads what the user has forbidden the agent."""

    def read(self, home: str, args: Sequence[str], folder: str) -> Guardrails:
        """The rules that the account in `home` honours when it is started in `folder` with `args`."""

    def rule_arguments(self, args: Sequence[str], folder: str) -> list[str]:
        """Those of `args` that `read` needs, in a form that is safe to store and holds in any folder."""


class Guard(Protocol):
    """The agent's enforcement of other agents' rules."""

    def unenforced(self, needed: Guardrails, seat: Seat) -> Lapse | None:
        """Those of `needed` that would not hold in this launch. `launch.py` enforces all the others."""


class HookedGuard(Guard, Protocol):
    """A guard whose launches call the guard hook before each tool call."""

    def actions(self, payload: Json) -> Iterator[Action]:
        """What the tool call in a hook's payload is about to do, for the guard hook to judge."""


class Sample(Protocol):
    """Gives `gauge --self-test` a session to read."""

    def records(self, fills: Sequence[int]) -> Iterator[Json]:
        """The lines of a session with one reply at each of these fills."""


class Autoresume(Protocol):
    """For an agent that goes on by itself once its limit has reset."""

    def open_session(self, session: Session) -> OpenSession | None:
        """The running agent that has `session` open."""


class Host(Protocol):
    """For an agent that runs its sessions itself, and moves them between models.

    Both functions raise `UserError` if it does not answer.
    """

    def survey(self, home: str) -> Survey: ...

    def pin(self, home: str, key: str, model: str | None) -> None:
        """None leaves the choice to the host again."""
