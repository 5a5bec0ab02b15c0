"""Grok Build."""

from changeover.agents.registry import Agent, on_demand

ADMIN_FOLDER = "/etc/grok"
CLAUDES_POLICY = "/etc/claude-code/managed-settings.json"

AGENT = Agent(
    name="grok",
    title="Grok Build",
    executables=("grok",),
    install_hint="npm install -g @xai-official/grok",
    tested_version="1.0.41",
    default_home="~/.grok",
    login_arguments=("login",),
    home_variable="GROK_HOME",
    session_variable="GROK_SESSION_ID",
    implied_by=("grok", "xai"),
    provider="xai",
    address_variable="GROK_XAI_API_BASE_URL",
    key_variables=("XAI_API_KEY",),
    rule_places=(ADMIN_FOLDER, CLAUDES_POLICY, ".grok", "$GROK_SANDBOX"),
    rules=on_demand("grok.guardrails"),
    guard=on_demand("grok.guardrails"),
    carrier=on_demand("grok.carrier:CARRIER"),
    launcher=on_demand("grok.launch:LAUNCHER"),
    sessions=on_demand("grok.transcript:SESSIONS"),
    live=on_demand("grok.live:LIVE"),
    installation=on_demand("grok.installation"),
    sample=on_demand("grok.sample"),
)
