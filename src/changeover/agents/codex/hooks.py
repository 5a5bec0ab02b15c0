"""The hooks that we ask Codex for, and the hashes by which it trusts them."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from typing import Any

from changeover.agents.codex.layers import as_options

_EVENTS_WITH_CONTEXT = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
_OTHER_EVENTS = ("Stop", "SubagentStart", "SubagentStop")
_DEFAULT_TIMEOUT_SECONDS = 600
# The name under which Codex files what -c gives it.
SESSION_FLAGS_FILE = r"C:\<session-flags>\config.toml" if os.name == "nt" else "/<session-flags>/config.toml"


def hook_table(command: str) -> dict[str, list[dict[str, Any]]]:
    handler = {"type": "command", "command": command}
    # Without this, context above about 10 KB loses its middle (0.177.4).
    uncut = {**handler, "additionalContextLimit": 0}
    return {
        **{event: [{"hooks": [uncut]}] for event in _EVENTS_WITH_CONTEXT},
        **{event: [{"hooks": [handler]}] for event in _OTHER_EVENTS},
    }


def trusted_options(table: Mapping[str, list[dict[str, Any]]]) -> list[str]:
    """Hooks for one launch, each trusted by its hash. The bypass flag would trust a repository's too."""
    entries = (
        trust_entry(SESSION_FLAGS_FILE, event, index, group["hooks"][0])
        for event, groups in table.items()
        for index, group in enumerate(groups)
    )
    # The user's config can turn a hook off by its position, which would silence the guard hook (0.177.4).
    trust = {key: {"trusted_hash": digest, "enabled": True} for key, digest in entries}
    return as_options({f"hooks.{event}": groups for event, groups in table.items()} | {"hooks.state": trust})


def trust_entry(
    source_file: str, event: str, group_index: int, handler: Mapping[str, Any]
) -> tuple[str, str]:
    """The key under `hooks.state`, and the hash, that trust a group holding this one handler."""
    event_name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
    filled = {"async": False, "timeout": _DEFAULT_TIMEOUT_SECONDS, **handler}
    identity = {"event_name": event_name, "hooks": [filled]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    digest = hashlib.sha256(canonical.encode()).hexdigest()
    return f"{source_file}:{event_name}:{group_index}:0", f"sha256:{digest}"
