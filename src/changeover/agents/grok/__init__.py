"""Grok Build."""

from changeover.agents.registry import Agent

AGENT = Agent(
    name="grok",
    title="Grok Build",
    executables=("grok",),
    install_hint="npm install -g @xai-official/grok",
    tested_version="1.0.41",
    default_home="~/.grok",
    home_variable="GROK_HOME",
    session_variable="GROK_SESSION_ID",
    implied_by=("grok", "xai"),
    provider="xai",
    address_variable="GROK_XAI_API_BASE_URL",
    key_variables=("XAI_API_KEY",),
    instruction_files=(("AGENTS.md", "CLAUDE.md"),),
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from changeover.agents.grok import launch, live, settings, transcript
    from changeover.agents.protocols import Adapter

    _: Adapter = live, transcript, launch, settings
