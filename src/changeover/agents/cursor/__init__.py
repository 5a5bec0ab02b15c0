"""Cursor's CLI. Written from its documentation and published transcripts; never run on the real program."""

from changeover.agents.registry import Agent

AGENT = Agent(
    name="cursor",
    title="Cursor",
    executables=("cursor-agent",),
    shared_name="agent",
    install_hint="curl https://cursor.com/install -fsS | bash",
    tested_version=None,
    default_home="~/.cursor",
    implied_by=("composer",),
    instruction_files=(("AGENTS.md", "CLAUDE.md"),),
)
