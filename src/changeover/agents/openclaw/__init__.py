"""OpenClaw."""

from changeover.agents.registry import Agent, on_demand

AGENT = Agent(
    name="openclaw",
    title="OpenClaw",
    executables=("openclaw",),
    install_hint="npm install -g openclaw",
    tested_version="2026.9.6",
    default_home="~/.openclaw",
    home_variable="OPENCLAW_STATE_DIR",
    resumes=False,
    rule_places=("$OPENCLAW_CONFIG_PATH",),
    rules=on_demand("openclaw.guardrails"),
    guard=on_demand("openclaw.guardrails"),
    launcher=on_demand("openclaw.launch:LAUNCHER"),
    sessions=on_demand("openclaw.transcript:SESSIONS"),
    installation=on_demand("openclaw.installation"),
    host=on_demand("openclaw.host"),
    live=on_demand("openclaw.transcript:LIVE"),
)
