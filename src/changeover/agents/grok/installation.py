"""What `init` puts into Grok Build's settings."""

import os

from changeover.agents.engine.commands import hook_command
from changeover.agents.engine.installation import Edit, Hooks, SettingsFile, StatusLine
from changeover.agents.grok.live import ACTING_TOOLS
from changeover.system.stored import Json

_EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostCompact",
    "Stop",
    "StopFailure",
)
# The default for most events is 5 seconds, too short to write a handoff on a busy machine.
_TIMEOUT_SECONDS = 60


def edits(home: str, project: str | None) -> list[Edit]:
    handler = {"type": "command", "command": hook_command("grok"), "timeout": _TIMEOUT_SECONDS}
    table: dict[str, list[Json]] = {event: [{"hooks": [handler]}] for event in _EVENTS}
    table["PreToolUse"][0]["matcher"] = "|".join(ACTING_TOOLS)
    folder = os.path.join(project, ".grok") if project else home
    hooks = Hooks(SettingsFile(os.path.join(folder, "hooks", "changeover.json"), allows_bom=False), table)
    if project:
        return [hooks]  # only the user's config can set a status line
    return [hooks, StatusLine(SettingsFile(os.path.join(home, "config.toml")), ("ui", "status_line"))]


def sample_payload(event: str | None, folder: str) -> Json:
    session = {
        "session_id": "doctor",
        "transcript_path": os.path.join(folder, "updates.jsonl"),
        "cwd": folder,
    }
    if event is None:
        return session | {"context_window": {"context_window_size": 500_000, "context_tokens": 20_000}}
    names = {"hookEventName": event, "hook_event_name": event, "toolName": "run_terminal_command"}
    return session | names | {"source": "new", "reason": "end_turn", "prompt": "Hello."}
