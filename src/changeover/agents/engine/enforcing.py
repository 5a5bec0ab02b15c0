"""What the adapters that read and enforce guardrails share."""

import glob
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from changeover.agents.engine.settings import settings_text
from changeover.agents.registry import Agent
from changeover.guardrails.rules import Guardrails, Rule
from changeover.system.files import write_atomically
from changeover.system.worktrees import project_root

if TYPE_CHECKING:
    from changeover.agents.engine.launching import Launch

_NO_SANDBOX = "a sandbox held it, and this agent has none that one launch can set"
_NO_EXCEPTIONS = "its rules cannot have exceptions"


class Seat(msgspec.Struct, frozen=True):
    """How an agent is about to be started, as far as that decides what it can enforce."""

    env: Mapping[str, str]
    args: Sequence[str]
    folder: str
    executable: str | None = None
    """Set if the check may start the CLI and ask it. Otherwise it may only read the agent's files."""


class Lapse(msgspec.Struct, frozen=True):
    """Rules that an agent would not keep."""

    rules: Guardrails
    cause: str


def lapse_of(needed: Guardrails, obstacle: Callable[[Rule], str | None]) -> Lapse | None:
    """The rules for which `obstacle` gives a reason why they would not hold, with the first such reason."""
    causes = {rule: cause for rule in needed if (cause := obstacle(rule))}
    return Lapse(Guardrails.of(causes), next(iter(causes.values()))) if causes else None


def lapse_without_sandbox(needed: Guardrails) -> Lapse | None:
    """For an agent whose guard hook keeps every rule but those that a sandbox held."""
    return lapse_of(needed, lambda rule: _NO_SANDBOX if rule.sandboxed else None)


def beyond_plain_patterns(rule: Rule) -> str | None:
    """Why `rule` would not hold in an agent that takes only a list of patterns to deny, if it would not."""
    if rule.sandboxed:
        return _NO_SANDBOX
    if rule.is_about_paths and os.name == "nt":
        return "Changeover cannot yet spell a Windows path for it"
    return _NO_EXCEPTIONS if rule.exceptions else None


def guard_argv(launch: "Launch", guardrails: Guardrails) -> list[str]:
    """A program that takes a tool call as JSON, and prints a refusal if the call breaks `guardrails`."""
    from changeover.agents.engine.commands import own_argv

    path = launch.files.guardrails_file
    write_atomically(path, msgspec.json.encode(guardrails))
    return [*own_argv(), "hook", launch.model.agent, "--guard", path]


def guard_command(launch: "Launch", guardrails: Guardrails) -> str:
    """`guard_argv` as the command of a hook that runs before each tool call."""
    from changeover.agents.engine.commands import shell_line

    line = shell_line(guard_argv(launch, guardrails))
    # Status 2 refuses the call. Any other would let it through if we could not start, as during an upgrade.
    return line if os.name == "nt" else f"{line} || exit 2"


def lapse_without_enforcement(agent: Agent, needed: Guardrails, seat: Seat) -> Lapse | None:
    """For an agent in which no rule can be set. It keeps only those about tools that it lacks."""
    cause = "Changeover cannot set rules in it for one launch"
    return lapse_of(needed, lambda rule: cause if may_have_tool(agent, rule, seat) else None)


def may_have_tool(agent: Agent, rule: Rule, seat: Seat) -> bool:
    """False if `rule` is about an MCP server that none of the agent's settings mention."""
    if rule.server is None or "*" in rule.server or not agent.server_files:
        return True
    places = {"home": glob.escape(agent.home(seat.env)), "project": glob.escape(project_root(seat.folder))}
    paths = (
        path for each in agent.server_files for path in glob.glob(os.path.expanduser(each).format(**places))
    )
    return any(rule.server in settings for settings in (*seat.args, *map(settings_text, paths)))
