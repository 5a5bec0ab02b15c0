"""The neutral value that every agent's set-up is read into, and what an agent declares to take part."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import Launch
from changeover.core.tasks import Session


class Instruction(Struct, frozen=True):
    source: str
    """The path of its file, or the name of the setting that holds it."""
    text: str
    scope: str | None = None
    """The subfolder to which it is limited."""


class Skill(Struct, frozen=True):
    name: str
    description: str
    path: str
    is_command: bool = False
    """A custom command is a single file. A skill is a folder, and `path` is its `SKILL.md`."""
    only_on_request: bool = False
    """The model may not choose it by itself."""


class Server(Struct, frozen=True):
    """An MCP server, with its variables expanded. Every field but the name may hold a key."""

    name: str
    transport: Literal["stdio", "http", "sse"]
    argv: Sequence[str] = ()
    env: Mapping[str, str] = {}
    """The whole environment that its home agent would give it."""
    folder: str = "."
    url: str = ""
    headers: Mapping[str, str] = {}

    def __repr__(self) -> str:
        return f"Server({self.name!r})"


class Left(Struct, frozen=True):
    """Something that stays behind."""

    kind: Literal["instructions", "skills", "mcp", "folders", "other"]
    """The key under `carry` that it belongs to."""
    what: str
    why: str | None = None

    def __str__(self) -> str:
        return f"{self.what} ({self.why})" if self.why else self.what


class Setup(Struct, frozen=True, kw_only=True):
    instructions: Sequence[Instruction] = ()
    skills: Sequence[Skill] = ()
    servers: Sequence[Server] = ()
    folders: Sequence[str] = ()
    left: Sequence[Left] = ()


class Places(Struct, frozen=True, kw_only=True):
    """Where an agent finds its set-up when it is started in a certain way.

    An entry for instructions is a glob, or a tuple of globs of which only the first with a match is loaded.
    """

    user_instructions: Sequence[str | tuple[str, ...]] = ()
    """Absolute."""
    project_instructions: Sequence[str | tuple[str, ...]] = ()
    """Relative to each folder from the project's root down to the working folder."""
    reads_parent_folders: bool = False
    """Whether it also looks for those above the project."""
    reads_subfolders: bool = False
    """Whether it loads those of a subfolder once the work gets there."""
    excluded_instructions: Sequence[str] = ()
    imports: Literal["inside", "anywhere"] | None = None
    """Where `@path` in a project's file may lead. In the user's own files it may lead anywhere."""
    drops_comments: bool = False
    """Whether it hides from the model an HTML comment that stands on lines of its own."""
    inline_instructions: Sequence[Instruction] = ()

    skill_folders: Sequence[str] = ()
    """Absolute, or relative as for instructions. Of two skills with one name, the earlier wins."""
    command_folders: Sequence[str] = ()
    disabled_skills: Sequence[str] = ()
    """Paths, or patterns of names."""

    servers: Sequence[Server | Left] = ()
    taken_server_names: Sequence[str] = ()
    """Those of its other servers, such as disabled ones, which no carried server may replace."""
    folders: Sequence[str] = ()
    left: Sequence[Left] = ()
    """What no other agent can be given."""


class Parcel(Struct, frozen=True):
    """What one launch is to be given."""

    setup: Setup
    sections: Sequence[str]
    """The standing instructions: the user's own, and then what the model must know about the rest."""
    is_from_same_agent: bool

    @property
    def text(self) -> str:
        return "\n\n".join(self.sections)


class Carrier(Struct, frozen=True, kw_only=True):
    """An agent's part in carrying a set-up. The defaults are those of an agent that we know nothing about."""

    places: Callable[[Seat], Places] = lambda seat: Places()
    arguments: Callable[[Sequence[str], str], list[str]] = lambda args, folder: []
    """Picks the arguments that `places` reads, each as one word and with its paths made absolute."""
    secret_arguments: tuple[str, ...] = ()
    """The beginnings of those words that may hold a key, and so are never stored."""
    added_folders: Callable[[Session, Seat], Sequence[str]] = lambda session, seat: ()
    """The folders that a session shows were added, at its start or later."""

    take: Callable[[Launch, Parcel], Launch] | None = None
    """Adds a parcel to a launch. Without it, the standing instructions go into the handoff."""
    takes_skills: Callable[[Seat], bool] = lambda seat: False
    """Whether `take` installs skills. If not, they are listed in the standing instructions."""
    takes_folders: bool = False
    refuses_servers: Callable[[Seat], str | None] = lambda seat: "this agent takes none for one launch"
    """Why it cannot be given MCP servers, if it cannot."""


UNKNOWN_CARRIER = Carrier()
