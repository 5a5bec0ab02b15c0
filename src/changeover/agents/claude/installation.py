"""The hooks that we ask Claude Code for, and what `init` puts into its settings."""

import os
from typing import Any

from changeover.agents.claude.live import ACTING_TOOLS
from changeover.agents.engine.commands import hook_command
from changeover.agents.engine.installation import Edit, Hooks, SettingsFile, StatusLine, Value
from changeover.system.stored import Json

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


def edits(home: str, project: str | None) -> list[Edit]:
    layers = [SettingsFile(os.path.join(home, "settings.json"))]
    if project:
        names = ("settings.local.json", "settings.json")
        layers = [*(SettingsFile(os.path.join(project, ".claude", name)) for name in names), *layers]
    file, *weaker = layers
    disabled_by = [Value(layer, ("disableAllHooks",), True) for layer in layers]
    return [
        Hooks(file, hook_table(hook_command("claude")), disabled_by=disabled_by, merges_twins=True),
        StatusLine(file, ("statusLine",), inherits=weaker),
    ]


def sample_payload(event: str | None, folder: str) -> Json:
    session = {"session_id": "doctor", "transcript_path": os.path.join(folder, "doctor.jsonl"), "cwd": folder}
    if event is None:
        return session | {"context_window": {"context_window_size": 200_000, "total_input_tokens": 20_000}}
    tool = {"tool_name": "Bash", "tool_input": {"command": "true"}}
    return session | tool | {"hook_event_name": event, "source": "startup", "prompt": "Hello."}
