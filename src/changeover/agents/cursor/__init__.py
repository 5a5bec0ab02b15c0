"""Cursor's CLI. Written from its documentation and published transcripts; never run on the real program."""

from changeover.agents.registry import Agent

AGENT = Agent(
    name="cursor",
    title="Cursor",
    executables=("cursor-agent", "agent"),
    install_hint="curl https://cursor.com/install -fsS | bash",
    tested_version=None,
    default_home="~/.cursor",
    implied_by=("composer",),
    server_files=("{home}/mcp.json", "{project}/.cursor/mcp.json"),
    instruction_files=(("AGENTS.md", "CLAUDE.md"),),
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from changeover.agents.cursor import launch, live, settings, transcript
    from changeover.agents.protocols import Adapter

    _: Adapter = live, transcript, launch, settings
