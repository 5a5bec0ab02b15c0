"""What `init` puts into Gemini CLI's settings."""

import os

from changeover.agents.engine.commands import hook_command
from changeover.agents.engine.installation import Edit, Hooks, SettingsFile, Value
from changeover.agents.gemini.live import EVENTS
from changeover.system.stored import Json


def edits(home: str, project: str | None) -> list[Edit]:
    folders = [os.path.join(project, ".gemini"), home] if project else [home]
    layers = [
        SettingsFile(os.path.join(folder, "settings.json"), allows_comments=True, allows_bom=False)
        for folder in folders
    ]
    groups = [{"hooks": [{"type": "command", "command": hook_command("gemini")}]}]
    disabled_by = [Value(layer, ("hooksConfig", "enabled"), False) for layer in layers]
    return [Hooks(layers[0], dict.fromkeys(EVENTS, groups), disabled_by=disabled_by, merges_twins=True)]


def sample_payload(event: str | None, folder: str) -> Json:
    session = {"session_id": "doctor", "transcript_path": os.path.join(folder, "doctor.jsonl"), "cwd": folder}
    tool = {"tool_name": "run_shell_command", "tool_input": {"command": "true"}}
    return session | tool | {"hook_event_name": event, "source": "startup", "prompt": "Hello."}
