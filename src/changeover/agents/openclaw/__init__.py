"""OpenClaw."""

from changeover.agents.registry import Agent

AGENT = Agent(
    name="openclaw",
    title="OpenClaw",
    executables=("openclaw",),
    install_hint="npm install -g openclaw",
    tested_version="2026.9.6",
    default_home="~/.openclaw",
    home_variable="OPENCLAW_STATE_DIR",
    resumes=False,
    only_on_request=True,
)
