"""The agents we know. Their modules are imported on demand, so that a hook pays for one only."""

from __future__ import annotations

import os
import sys

from msgspec import Struct

from changeover.state.layout import absolute, unique_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any, Literal

    from changeover.agents.protocols import (
        Autoresume,
        Guard,
        Host,
        Launcher,
        Live,
        Sample,
        Setup,
        Transcripts,
    )

AGENT_NAMES = (
    "claude",
    "codex",
    "gemini",
    "grok",
    "cursor",
    "opencode",
    "openclaw",
)
# Every agent that a session can be of. The last stands for any `command` in the config.
ADAPTER_NAMES = (*AGENT_NAMES, "other")


class Agent(Struct, frozen=True, kw_only=True):
    """The facts about one agent. Each adapter's `__init__.py` holds one, as `AGENT`."""

    name: str
    title: str
    executables: Sequence[str]
    """Its name on PATH, then any that other programs take too. Those count only if they lead to the first."""
    install_hint: str
    tested_version: str | None
    implied_by: Sequence[str] = ()
    """Beginnings of well-known model names that mean this agent."""
    model_aliases: Sequence[str] = ()
    """Those of them that also select a model, and are passed to the agent as its id."""
    notice: str | None = None
    """What a user should know before choosing it."""

    provider: str | None = None
    """Who serves it by default. None if its model ids say so, or if we cannot tell."""
    address_variable: str | None = None
    """Points it at another provider."""
    key_variables: Sequence[str] = ()
    """Those that choose who pays in place of the login."""
    credentials_file: str | None = None
    """In its folder, if nothing else shows a new login. We look at its date, and never open it."""
    has_account_part: bool = False
    """Whether its adapter has an `account.py`, because more than those variables chooses who pays."""

    default_home: str
    home_variable: str | None = None
    home_subfolder: str = ""
    """The agent's folder, if `home_variable` names the one above it."""

    session_variable: str | None = None
    """Holds the session's id in the commands that the agent runs."""
    resumes: Literal["always", "headless or with hooks"] | None = "always"
    """When a launch can go back to an earlier session."""
    only_on_request: bool = False
    """Its sessions are slow to find and belong to no project, so only a command that names it looks."""

    instruction_files: Sequence[Sequence[str]] = ()
    """The project's files that it loads by itself: those of the first group in which any exists."""
    reads_parent_folders: bool = False
    """Whether it also looks for them above the project."""
    follows_imports: bool = False
    """Whether `@path` in one of those files loads a further file."""

    has_guardrails: bool = False
    """Whether its adapter has a `guardrails.py`, which reads its rules and enforces those of others."""
    server_files: Sequence[str] = ()
    """Without that module: globs, below `{home}` or `{project}`, of the files that name its MCP servers."""

    local_rank: int | None = None
    """Its place among the agents that can be pointed at a local model. The lowest is preferred."""
    overhead_tokens: int = 0
    """For those: what its own instructions and tools take of a first request, at four bytes a token."""

    def home(self, env: Mapping[str, str] = os.environ) -> str:
        """The folder of the account that `env` selects."""
        given = env.get(self.home_variable or "")
        return absolute(os.path.join(given, self.home_subfolder) if given else self.default_home)

    def account(self, env: Mapping[str, str] = os.environ, credentials: str = "") -> str:
        """A name for the folder's account. `accounts.account_of` also tells providers and logins apart."""
        return unique_name(os.path.realpath(self.home(env)) + credentials, self.name)

    @property
    def live(self) -> Live:
        module: Live = _load(f"{self.name}.live")
        return module

    @property
    def transcripts(self) -> Transcripts:
        module: Transcripts = _load(f"{self.name}.transcript")
        return module

    @property
    def launcher(self) -> Launcher:
        module: Launcher = _load(f"{self.name}.launch")
        return module

    @property
    def setup(self) -> Setup:
        module: Setup = _load(f"{self.name}.settings")
        return module

    @property
    def guard(self) -> Guard | None:
        return _load(f"{self.name}.guardrails") if self.has_guardrails else None


def agent_named(name: str) -> Agent:
    """State that a later release wrote can name an agent that this one lacks."""
    agent: Agent = _load(name if name in ADAPTER_NAMES else "unknown").AGENT
    return agent


def all_agents() -> list[Agent]:
    return [agent_named(name) for name in AGENT_NAMES]


def local_agents() -> list[Agent]:
    """Those that can be pointed at a local model, the preferred first."""
    return sorted((agent for agent in all_agents() if agent.local_rank), key=lambda a: a.local_rank or 0)


def hosts() -> Iterator[tuple[Agent, Host]]:
    return _agents_with("host")


def autoresumers() -> Iterator[tuple[Agent, Autoresume]]:
    return _agents_with("autoresume")


def samplers() -> Iterator[tuple[Agent, Sample]]:
    return _agents_with("sample")


def _agents_with(module: str) -> Iterator[tuple[Agent, Any]]:
    from importlib.util import find_spec

    for agent in all_agents():
        if find_spec(f"changeover.agents.{agent.name}.{module}"):
            yield agent, _load(f"{agent.name}.{module}")


def _load(module: str) -> Any:
    path = f"changeover.agents.{module}"
    __import__(path)  # `importlib` is not loaded at start-up
    return sys.modules[path]
