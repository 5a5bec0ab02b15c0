"""The hooks that we ask Claude Code for, whether for one launch or in its settings."""

from typing import Any

# Tools that edit files or run commands: the only ones that a guard holds back.
ACTING_TOOLS = "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit"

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
    table["PreToolUse"][0]["matcher"] = ACTING_TOOLS
    return table
