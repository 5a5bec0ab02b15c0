"""Cursor's deny rules and `.cursorignore`, as its documentation gives them. No launch can add to them."""

import os
import re
import sys
from collections.abc import Sequence

from changeover.agents.cursor import AGENT
from changeover.agents.engine.enforcing import Lapse, Seat, lapse_without_enforcement
from changeover.agents.engine.settings import folders_down_to, json_in, settings_text, texts_in
from changeover.fastpath.values import object_at
from changeover.guardrails.patterns import joined
from changeover.guardrails.precedence import ignored_paths
from changeover.guardrails.rules import MCP_PREFIX, Guardrails, Rule


def read(home: str, args: Sequence[str], folder: str) -> Guardrails:
    folders = folders_down_to(folder)
    paths = [
        os.path.join(config_folder(home), "cli-config.json"),
        *(os.path.join(f, ".cursor", "cli.json") for f in folders),
    ]
    entries = (
        entry for path in paths for entry in texts_in(object_at(json_in(path), "permissions").get("deny"))
    )
    rules = [rule for entry in entries if (rule := _meaning(entry, folder))]
    for each in folders:
        rules += ignored_paths(settings_text(os.path.join(each, ".cursorignore")), each)
    return Guardrails.of(rules)


def rule_arguments(args: Sequence[str], folder: str) -> list[str]:
    return []


def unenforced(needed: Guardrails, seat: Seat) -> Lapse | None:
    return lapse_without_enforcement(AGENT, needed, seat)


def config_folder(home: str) -> str:
    """The folder of the user's `cli-config.json`."""
    shared = None if sys.platform in ("darwin", "win32") else os.environ.get("XDG_CONFIG_HOME")
    return os.environ.get("CURSOR_CONFIG_DIR") or (os.path.join(shared, "cursor") if shared else home)


def _meaning(entry: str, folder: str) -> Rule | None:
    found = re.fullmatch(r"(\w+)\((.+)\)", entry.strip())
    if not found:
        return None
    tool, content = found.groups()
    first, _, rest = content.partition(":")
    path = joined("/" if content.startswith(("/", "~")) else folder, os.path.expanduser(content))
    meanings = {
        "Shell": Rule("command", f"{first} {rest or '*'}"),
        "Read": Rule("read", path, partial=True),
        "Write": Rule("edit", path, partial=True),
        "WebFetch": Rule("domain", content.lower()),
        "Mcp": Rule("tool", f"{MCP_PREFIX}{first}__{rest or '*'}"),
    }
    return meanings.get(tool)
