"""The agents that we know, and what an `Agent` is."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from changeover.state.layout import absolute, unique_name

if TYPE_CHECKING:
    from changeover.agents.engine.accounts import AccountPart
    from changeover.agents.engine.launcher import Launcher
    from changeover.agents.engine.readiness import Readiness
    from changeover.agents.protocols import (
        Autoresume,
        Guard,
        Host,
        Installation,
        Live,
        OwnRules,
        Sample,
        SessionFacts,
        Transcripts,
        Writer,
    )
    from changeover.agents.setup.values import Carrier

# To register an agent, add its name. `agents/NAME.py`, or `agents/NAME/__init__.py`, defines its `AGENT`.
AGENT_NAMES = (
    "claude",
    "codex",
    "gemini",
    "grok",
    "cursor",
    "opencode",
    "copilot",
    "pi",
    "agy",
    "openclaw",
)
# Every agent that a session can be of. The last stands for any `command` in the config.
ADAPTER_NAMES = (*AGENT_NAMES, "other")


class _OnDemand:
    def __init__(self, reference: str) -> None:
        self._module, _, self._name = reference.partition(":")

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):  # Copying or inspecting an agent should import nothing.
            raise AttributeError(attribute)
        module = import_module(f"changeover.agents.{self._module}")
        return getattr(getattr(module, self._name) if self._name else module, attribute)


def on_demand(reference: str) -> Any:
    """Stand for a part of an agent that is imported when it is first used.

    `reference` is a module below `changeover.agents`, such as `codex.guardrails`, or a value in one, such as
    `codex.launch:LAUNCHER`. The contract tests check that it is the part that it is given as.
    """
    return _OnDemand(reference)


class Agent(Struct, frozen=True, kw_only=True):
    """One agent: facts about it, and the parts that it has. Only the launcher is required."""

    name: str
    title: str
    executables: Sequence[str]
    """Its names on PATH. A later name may be another program, so it counts only if it leads to the first."""
    install_hint: str
    tested_version: str | None
    """None if we have never run the real program."""

    launcher: Launcher
    """Starts it, and reads what it prints."""
    sessions: Transcripts | None = None
    """Finds and reads its transcripts. Without this part, we keep a transcript of each launch ourselves."""
    writer: Writer | None = None
    """Writes a session that it can resume, and copies one to another account."""
    facts: SessionFacts = on_demand("protocols:NO_FACTS")
    """Tells a plugin's session from the user's, and counts tokens for `history`."""
    live: Live = on_demand("protocols:NOTHING_LIVE")
    """Its hooks, its status line and its gauge."""
    installation: Installation | None = None
    """What `init` puts into its settings."""
    rules: OwnRules | None = None
    """Reads its guardrails."""
    guard: Guard | None = None
    """Enforces the guardrails of other agents."""
    carrier: Carrier = on_demand("setup.values:UNKNOWN_CARRIER")
    """Says where the user's set-up for it lives, and gives it that of another agent."""
    billing: AccountPart | None = None
    """Tells who pays, if `address_variable` and `key_variables` are not enough."""
    readiness: Readiness | None = None
    """Tells whether it could start with nobody at the keyboard, and when it is waiting for somebody."""
    sample: Sample | None = None
    autoresume: Autoresume | None = None
    host: Host | None = None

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
    """A file in its folder whose date shows a new login. We never open it."""

    default_home: str
    home_variable: str | None = None
    home_subfolder: str = ""
    """Added to the value of `home_variable`, if that names the parent of the agent's folder."""

    login_arguments: Sequence[str] = ()
    """Those that log in to the account in that folder, and then exit."""

    session_variable: str | None = None
    """Holds the session's id in the commands that the agent runs."""
    shell_variable: str | None = None
    """On Windows, names the Git Bash in which it runs hooks."""
    resumes: bool = True
    """Whether it can go back to an earlier session at all."""

    rule_places: Sequence[str] | None = None
    """Where its guardrails may come from, besides its home and its arguments. None means anywhere.

    Each is a `$VARIABLE`, or a path that is absolute or starts at any folder of the project. While neither
    the home nor any of these exists, we do not load `rules` just to learn that there are no rules.
    """

    server_files: Sequence[str] = ()
    """Globs, below `{home}` or `{project}`, of the files that name its MCP servers, for `may_have_tool`."""

    local_rank: int | None = None
    """Its place among the agents that can be pointed at a local model. The lowest is preferred."""
    overhead_tokens: int = 0
    """With `local_rank`: how much of a first request its own instructions and tools take."""

    def home(self, env: Mapping[str, str] = os.environ) -> str:
        """The folder of the account that `env` selects."""
        given = env.get(self.home_variable or "")
        return absolute(os.path.join(given, self.home_subfolder) if given else self.default_home)

    def account(self, env: Mapping[str, str] = os.environ, credentials: str = "") -> str:
        """A name for the folder's account. `accounts.account_of` also tells providers and logins apart."""
        return unique_name(os.path.realpath(self.home(env)) + credentials, self.name)

    @property
    def transcripts(self) -> Transcripts:
        """Its own transcripts, or else those that we keep for it."""
        if self.sessions:
            return self.sessions
        from changeover.agents.engine.own_transcripts import OwnTranscripts

        return OwnTranscripts(self.name)

    @property
    def only_on_request(self) -> bool:
        """A host's sessions are slow to find and belong to no project, so we look only when it is named."""
        return self.host is not None


def agent_named(name: str) -> Agent:
    """Stored state may name an agent that only a later release has. Its sessions count as missing."""
    if name not in ADAPTER_NAMES:
        return Agent(
            name="unknown",
            title="an agent that only a later Changeover knows",
            executables=(),
            install_hint="a later release of Changeover",
            tested_version=None,
            launcher=agent_named("other").launcher,
            default_home="~",
            resumes=False,
        )
    agent: Agent = import_module(f"changeover.agents.{name}").AGENT
    return agent


def all_agents() -> list[Agent]:
    return [agent_named(name) for name in AGENT_NAMES]


def local_agents() -> list[Agent]:
    """Those that can be pointed at a local model, the preferred first."""
    return sorted((agent for agent in all_agents() if agent.local_rank), key=lambda a: a.local_rank or 0)


def hosts() -> Iterator[tuple[Agent, Host]]:
    return ((agent, agent.host) for agent in all_agents() if agent.host)


def autoresumers() -> Iterator[tuple[Agent, Autoresume]]:
    return ((agent, agent.autoresume) for agent in all_agents() if agent.autoresume)


def samplers() -> Iterator[tuple[Agent, Sample]]:
    return ((agent, agent.sample) for agent in all_agents() if agent.sample)
