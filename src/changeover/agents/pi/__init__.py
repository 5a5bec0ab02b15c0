"""pi, the coding agent that logs in to many vendors' plans."""

from changeover.agents.registry import Agent, on_demand

AGENT = Agent(
    name="pi",
    title="pi",
    executables=("pi",),
    install_hint="npm install -g @earendil-works/pi-coding-agent",
    tested_version="1.12.0",
    notice="pi runs commands and edits files without asking.",
    default_home="~/.pi/agent",
    home_variable="PI_CODING_AGENT_DIR",
    session_variable="PI_SESSION_ID",
    carrier=on_demand("pi.carrier:CARRIER"),
    launcher=on_demand("pi.launch:LAUNCHER"),
    sessions=on_demand("pi.transcript:SESSIONS"),
    live=on_demand("pi.live:LIVE"),
    rule_places=(),
    rules=on_demand("pi.guardrails"),
    guard=on_demand("pi.guardrails"),
)
