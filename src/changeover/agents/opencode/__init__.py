"""OpenCode."""

from changeover.agents.registry import Agent

AGENT = Agent(
    name="opencode",
    title="OpenCode",
    executables=("opencode",),
    install_hint="npm install -g opencode-ai",
    tested_version="1.19.5",
    # Its sessions and logins are in `opencode/` there, on every system.
    default_home="~/.local/share",
    home_variable="XDG_DATA_HOME",
    data_subfolder="opencode",
    instruction_files=(("AGENTS.md",), ("CLAUDE.md",), ("CONTEXT.md",)),
)
