"""How OpenCode enforces another agent's rules: by a plugin that calls the guard hook.

Its own permissions would not do. An agent's outrank those of a launch, `--auto` approves those that ask,
and one about a path binds neither the shell nor a search (1.19.5).
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from changeover.agents.engine.enforcing import (
    Lapse,
    Seat,
    guard_argv,
    lapse_without_sandbox,
)
from changeover.agents.engine.settings import texts_in
from changeover.agents.engine.tool_calls import Use, actions_of_call
from changeover.agents.opencode.rules import read, rule_arguments
from changeover.fastpath.values import object_at, text
from changeover.guardrails.rules import MCP_PREFIX, SUBAGENTS, WEB_SEARCH, Action, Guardrails
from changeover.system.stored import Json

if TYPE_CHECKING:
    from changeover.agents.engine.launching import Launch

__all__ = ["actions", "read", "rule_arguments", "unenforced"]

_USES = {
    "bash": Use("runs", ["command"]),
    **dict.fromkeys(("read", "grep", "glob", "lsp"), Use("reads", ["filePath", "path"])),
    "write": Use("creates", ["filePath"]),
    "edit": Use("edits", ["filePath"]),
    "apply_patch": Use("patches", ["patchText"]),
    "webfetch": Use("fetches", ["url"]),
}
_SHARED_TOOLS = {"websearch": WEB_SEARCH, "task": SUBAGENTS}


def unenforced(needed: Guardrails, seat: Seat) -> Lapse | None:
    if "--pure" in seat.args or seat.env.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        return Lapse(needed, "OpenCode's plugins are turned off")
    if any(word.partition("=")[0] in ("attach", "--attach") for word in seat.args):
        return Lapse(needed, "its tools run in a server that is already started")
    return lapse_without_sandbox(needed)


def plugin(launch: "Launch") -> str:
    """The address of a plugin that enforces this launch's guardrails."""
    source = Path(__file__).with_name("guard_plugin.js").read_text("utf-8")
    command = json.dumps(guard_argv(launch, launch.guardrails))
    return Path(launch.support_file("guard.js", f"const GUARD = {command}\n{source}")).as_uri()


def actions(payload: Json) -> Iterator[Action]:
    tool, given = payload["tool"], object_at(payload, "args")
    folder = os.path.join(payload["cwd"], text(given.get("workdir")) or "")
    yield from actions_of_call(_USES, tool, given, os.path.normpath(folder))
    yield from (Action("read", path) for path in texts_in(payload.get("shown")) if os.path.isabs(path))
    if tool in _SHARED_TOOLS:
        yield Action("tool", _SHARED_TOOLS[tool])
    elif tool not in _USES:
        # An MCP tool is named `SERVER_TOOL`, and either name may have underscores of its own.
        splits = (at for at, character in enumerate(tool) if character == "_")
        yield from (Action("tool", f"{MCP_PREFIX}{tool[:at]}_{tool[at:]}") for at in splits)
