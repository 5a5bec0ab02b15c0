"""Google's Antigravity CLI. We have never run it: its options are from published copies of its help.

Its sessions are protocol buffers in SQLite, with no published schema, so we keep a transcript ourselves.
At a limit a headless run exits with "Individual quota reached … Resets in 4h53m54s" on stderr.
"""

from changeover.agents.registry import Agent, on_demand

AGENT = Agent(
    name="agy",
    title="Antigravity CLI",
    executables=("agy",),
    install_hint="the installer at https://antigravity.google/cli",
    tested_version=None,
    implied_by=("antigravity",),
    provider="google",
    default_home="~/.gemini/antigravity-cli",
    resumes=False,
    server_files=("{home}/mcp_config.json", "{home}/../config/mcp_config.json", "{project}/.agents/*.json"),
    launcher=on_demand("agy.launch:LAUNCHER"),
)
