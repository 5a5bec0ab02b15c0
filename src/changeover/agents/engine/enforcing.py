"""What the adapters that read and enforce guardrails share."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from changeover.agents.registry import Agent
from changeover.guardrails.rules import Guardrails, Rule
from changeover.system.files import write_atomically
from changeover.system.worktrees import project_root

if TYPE_CHECKING:
    from changeover.agents.engine.launching import Launch


class Seat(msgspec.Struct, frozen=True):
    """How an agent is about to be started, as far as that decides what it can enforce."""

    env: Mapping[str, str]
    args: Sequence[str]
    folder: str
    executable: str | None = None
    """Given if the CLI may be started to make sure. Without it, the agent's files have to tell."""


class Lapse(msgspec.Struct, frozen=True):
    """Rules that an agent would not keep."""

    rules: Guardrails
    cause: str


def guard_command(launch: "Launch", guardrails: Guardrails) -> str:
    """The command of a hook, to run before each tool call, that refuses those which break `guardrails`."""
    from changeover.agents.engine.commands import own_argv, shell_line

    path = launch.files.guardrails_file
    write_atomically(path, msgspec.json.encode(guardrails))
    line = shell_line([*own_argv(), "hook", launch.model.agent, "--guard", path])
    # Status 2 refuses the call. Any other would let it through if we could not start, as during an upgrade.
    return line if os.name == "nt" else f"{line} || exit 2"


def may_have_tool(agent: Agent, rule: Rule, seat: Seat) -> bool:
    """False if `rule` is about an MCP server that none of the agent's settings mention."""
    if rule.server is None or "*" in rule.server or not agent.server_files:
        return True
    places = {"home": glob.escape(agent.home(seat.env)), "project": glob.escape(project_root(seat.folder))}
    paths = (
        path for each in agent.server_files for path in glob.glob(os.path.expanduser(each).format(**places))
    )
    return any(rule.server in settings for settings in (*seat.args, *map(settings_text, paths)))


def settings_text(path: str) -> str:
    """The text of a settings file. One that the agent could not read either is empty."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def main_checkout(root: str) -> str:
    """The checkout that the linked worktree `root` belongs to, or else `root` itself."""
    link = re.match(r"gitdir: (.+)/\.git/worktrees/", settings_text(os.path.join(root, ".git")))
    return os.path.normpath(os.path.join(root, link[1])) if link else root


def files_in(folder: str, suffix: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(suffix)]
    except OSError:
        return []


def texts_in(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
