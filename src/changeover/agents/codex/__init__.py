"""Codex CLI."""

import os

from changeover.agents.registry import Agent, on_demand

ADMIN_FOLDER = r"C:\ProgramData\OpenAI\Codex" if os.name == "nt" else "/etc/codex"

AGENT = Agent(
    name="codex",
    title="Codex",
    executables=("codex",),
    install_hint="npm install -g @openai/codex",
    tested_version="0.177.4",
    default_home="~/.codex",
    login_arguments=("login",),
    home_variable="CODEX_HOME",
    session_variable="CODEX_THREAD_ID",
    implied_by=("codex", "gpt", "openai"),
    provider="openai",
    credentials_file="auth.json",
    rule_places=(ADMIN_FOLDER, ".codex"),
    local_rank=1,
    overhead_tokens=10_000,
    launcher=on_demand("codex.launch:LAUNCHER"),
    sessions=on_demand("codex.transcript:SESSIONS"),
    writer=on_demand("codex.writing"),
    facts=on_demand("codex.facts:FACTS"),
    live=on_demand("codex.live:LIVE"),
    installation=on_demand("codex.installation"),
    carrier=on_demand("codex.carrier:CARRIER"),
    rules=on_demand("codex.rules"),
    guard=on_demand("codex.guardrails"),
    readiness=on_demand("codex.readiness"),
    billing=on_demand("codex.account"),
    sample=on_demand("codex.sample"),
)
