"""The hooks that we ask Claude Code for, whether for one launch or in its settings."""

from typing import Any

from changeover.agents.claude.live import ACTING_TOOLS

_EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "StopFailure",
)


def hook_table(command: str) -> dict[str, list[dict[str, Any]]]:
    group = {"hooks": [{"type": "command", "command": command}]}
    table: dict[str, list[dict[str, Any]]] = {event: [dict(group)] for event in _EVENTS}
    table["PreToolUse"][0]["matcher"] = "|".join(ACTING_TOOLS)
    return table
