"""OpenCode."""

from changeover.agents.registry import Agent

AGENT = Agent(
    name="opencode",
    title="OpenCode",
    executables=("opencode",),
    install_hint="npm install -g opencode-ai",
    tested_version="1.19.5",
    default_home="~/.local/share/opencode",  # on every system
    home_variable="XDG_DATA_HOME",
    home_subfolder="opencode",
    server_files=(
        "~/.config/opencode/*.json*",
        "{project}/opencode.json*",
        "{project}/.opencode/opencode.json*",
    ),
    instruction_files=(("AGENTS.md",), ("CLAUDE.md",), ("CONTEXT.md",)),
    local_rank=3,
    overhead_tokens=8_000,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from changeover.agents.opencode import launch, live, settings, transcript
    from changeover.agents.protocols import Adapter

    _: Adapter = live, transcript, launch, settings
