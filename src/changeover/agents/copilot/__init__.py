"""GitHub Copilot CLI."""

from changeover.agents.registry import Agent, on_demand

AGENT = Agent(
    name="copilot",
    title="Copilot CLI",
    executables=("copilot",),
    install_hint="npm install -g @github/copilot",
    tested_version="1.0.102",
    implied_by=("copilot",),
    provider="github",
    address_variable="COPILOT_PROVIDER_BASE_URL",
    key_variables=("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"),
    default_home="~/.copilot",
    login_arguments=("login",),
    home_variable="COPILOT_HOME",
    session_variable="COPILOT_AGENT_SESSION_ID",
    carrier=on_demand("copilot.carrier:CARRIER"),
    launcher=on_demand("copilot.launch:LAUNCHER"),
    sessions=on_demand("copilot.transcript:SESSIONS"),
    live=on_demand("copilot.live:LIVE"),
    rule_places=(".github/copilot",),
    rules=on_demand("copilot.guardrails"),
    guard=on_demand("copilot.guardrails"),
)
