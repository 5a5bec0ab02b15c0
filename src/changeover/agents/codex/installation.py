"""What `init` puts into Codex's settings: the hooks, and the trust without which they do not run."""

import os
from functools import partial

from changeover.agents.codex.hooks import hook_table, trust_entry
from changeover.agents.engine.commands import hook_command
from changeover.agents.engine.folders import is_linked_worktree
from changeover.agents.engine.installation import Edit, Hooks, SettingsFile, Trust, Value
from changeover.system.stored import Json


def edits(home: str, project: str | None) -> list[Edit]:
    if project and is_linked_worktree(project):
        return []  # there Codex reads the hooks of the main checkout (0.177.4)
    config = SettingsFile(os.path.join(home, "config.toml"))
    folder = os.path.join(project, ".codex") if project else home
    hooks = Hooks(
        SettingsFile(os.path.join(folder, "hooks.json"), allows_bom=False),
        hook_table(hook_command("codex")),
        disabled_by=[Value(config, ("features", "hooks"), False)],
    )
    # Codex resolves links in $CODEX_HOME but not in its default folder, so a key has two spellings (0.177.4).
    spellings = dict.fromkeys([folder] if project else [folder, os.path.realpath(folder)])
    keys = (partial(_trust_key, os.path.join(spelling, "hooks.json")) for spelling in spellings)
    trust = (Trust(config, ("hooks", "state"), hooks, key, _trust_record, {"enabled": False}) for key in keys)
    return [hooks, *trust]


def sample_payload(event: str | None, folder: str) -> Json:
    session = {"session_id": "doctor", "turn_id": "1", "cwd": folder, "hook_event_name": event}
    transcript = {"transcript_path": os.path.join(folder, "rollout-doctor.jsonl")}
    tool = {"tool_name": "Bash", "tool_input": {"command": "true"}}
    return session | transcript | tool | {"source": "startup", "prompt": "Hello."}


def _trust_key(source_file: str, event: str, group_index: int, handler_index: int) -> str:
    first_in_group, _ = trust_entry(source_file, event, group_index, {})
    return f"{first_in_group.rpartition(':')[0]}:{handler_index}"


def _trust_record(event: str, handler: Json) -> Json:
    return {"trusted_hash": trust_entry("", event, 0, handler)[1]}
