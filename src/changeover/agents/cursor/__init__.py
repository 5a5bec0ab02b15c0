"""Cursor's CLI. Written from its documentation and published transcripts; never run on the real program."""

from changeover.agents.registry import Agent, on_demand

AGENT = Agent(
    name="cursor",
    title="Cursor",
    executables=("cursor-agent", "agent"),
    install_hint="curl https://cursor.com/install -fsS | bash",
    tested_version=None,
    default_home="~/.cursor",
    implied_by=("composer",),
    server_files=("{home}/mcp.json", "{project}/.cursor/mcp.json"),
    rule_places=(".cursor", ".cursorignore", "$CURSOR_CONFIG_DIR", "$XDG_CONFIG_HOME/cursor"),
    rules=on_demand("cursor.guardrails"),
    guard=on_demand("cursor.guardrails"),
    carrier=on_demand("cursor.carrier:CARRIER"),
    launcher=on_demand("cursor.launch:LAUNCHER"),
    sessions=on_demand("cursor.transcript:SESSIONS"),
    live=on_demand("cursor.live:LIVE"),
    installation=on_demand("cursor.installation"),
)
