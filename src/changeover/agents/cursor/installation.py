"""What `init` puts into Cursor's settings."""

import os

from changeover.agents.cursor.guardrails import config_folder
from changeover.agents.cursor.live import EVENTS
from changeover.agents.engine.commands import hook_command
from changeover.agents.engine.installation import Edit, Hooks, SettingsFile, StatusLine
from changeover.system.stored import Json


def edits(home: str, project: str | None) -> list[Edit]:
    file = SettingsFile(os.path.join(os.path.join(project, ".cursor") if project else home, "hooks.json"))
    table = {event: [{"command": hook_command("cursor")}] for event in EVENTS}
    hooks = Hooks(file, table, required={"version": 1})
    if project:
        return [hooks]  # a project's own config takes only permissions
    config = SettingsFile(os.path.join(config_folder(home), "cli-config.json"))
    return [hooks, StatusLine(config, ("statusLine",))]


def sample_payload(event: str | None, folder: str) -> Json:
    transcript = {"transcript_path": os.path.join(folder, "doctor.jsonl")}
    if event is None:
        context = {"context_window_size": 200_000, "used_percentage": 10}
        return transcript | {"session_id": "doctor", "cwd": folder, "context_window": context}
    session = {"conversation_id": "doctor", "cursor_version": "0", "workspace_roots": [folder]}
    return transcript | session | {"hook_event_name": event, "prompt": "Hello."}
