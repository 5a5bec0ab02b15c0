"""The hooks that we ask Codex for, and the hashes by which it trusts them."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

_EVENTS_WITH_CONTEXT = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
_OTHER_EVENTS = ("Stop", "SubagentStart", "SubagentStop")
_DEFAULT_TIMEOUT_SECONDS = 600


def hook_table(command: str) -> dict[str, list[dict[str, Any]]]:
    handler = {"type": "command", "command": command}
    # Without this, context above about 10 KB loses its middle (0.177.4).
    uncut = {**handler, "additionalContextLimit": 0}
    return {
        **{event: [{"hooks": [uncut]}] for event in _EVENTS_WITH_CONTEXT},
        **{event: [{"hooks": [handler]}] for event in _OTHER_EVENTS},
    }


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
