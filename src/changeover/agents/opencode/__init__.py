"""OpenCode."""

import sys

from changeover.agents.registry import Agent, on_demand

_MANAGED_FOLDERS = {"darwin": "/Library/Application Support/opencode", "win32": r"C:\ProgramData\opencode"}
MANAGED_FOLDER = _MANAGED_FOLDERS.get(sys.platform, "/etc/opencode")

AGENT = Agent(
    name="opencode",
    title="OpenCode",
    executables=("opencode",),
    install_hint="npm install -g opencode-ai",
    tested_version="1.19.5",
    default_home="~/.local/share/opencode",  # on every system
    home_variable="XDG_DATA_HOME",
    home_subfolder="opencode",
    local_rank=3,
    overhead_tokens=8_000,
    rule_places=(
        MANAGED_FOLDER,
        *("~/.config/opencode", "$XDG_CONFIG_HOME/opencode", "~/.opencode"),
        *(".opencode", "opencode.json", "opencode.jsonc"),
        *("$OPENCODE_CONFIG", "$OPENCODE_CONFIG_DIR", "$OPENCODE_CONFIG_CONTENT", "$OPENCODE_PERMISSION"),
    ),
    rules=on_demand("opencode.guardrails"),
    guard=on_demand("opencode.guardrails"),
    carrier=on_demand("opencode.carrier:CARRIER"),
    launcher=on_demand("opencode.launch:LAUNCHER"),
    sessions=on_demand("opencode.transcript"),
    live=on_demand("opencode.live:LIVE"),
    # It has no `installation`: a plugin makes each start wait for npm, for 70 s when offline (1.19.5).
)
