"""Claude Code."""

from changeover.agents.registry import Agent

AGENT = Agent(
    name="claude",
    title="Claude Code",
    executables=("claude",),
    install_hint="npm install -g @anthropic-ai/claude-code",
    tested_version="2.1.358",
    default_home="~/.claude",
    home_variable="CLAUDE_CONFIG_DIR",
    session_variable="CLAUDE_CODE_SESSION_ID",
    implied_by=("claude", "opus", "sonnet", "haiku", "fable"),
    model_aliases=("opus", "sonnet", "haiku", "fable"),
    provider="anthropic",
    has_account_part=True,
    instruction_files=(("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"), ("AGENTS.md",)),
    reads_parent_folders=True,
    follows_imports=True,
    has_guardrails=True,
    local_rank=2,
    overhead_tokens=13_000,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from changeover.agents.claude import guardrails, launch, live, settings, transcript
    from changeover.agents.protocols import Adapter, Guard

    _: Adapter = live, transcript, launch, settings
    _guard: Guard = guardrails
