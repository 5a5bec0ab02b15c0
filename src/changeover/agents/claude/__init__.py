"""Claude Code."""

from changeover.agents.registry import Agent, on_demand

AGENT = Agent(
    name="claude",
    title="Claude Code",
    executables=("claude",),
    install_hint="npm install -g @anthropic-ai/claude-code",
    tested_version="2.1.358",
    default_home="~/.claude",
    login_arguments=("auth", "login"),
    home_variable="CLAUDE_CONFIG_DIR",
    session_variable="CLAUDE_CODE_SESSION_ID",
    shell_variable="CLAUDE_CODE_GIT_BASH_PATH",
    implied_by=("claude", "opus", "sonnet", "haiku", "fable"),
    model_aliases=("opus", "sonnet", "haiku", "fable"),
    provider="anthropic",
    local_rank=2,
    overhead_tokens=13_000,
    launcher=on_demand("claude.launch:LAUNCHER"),
    sessions=on_demand("claude.transcript:SESSIONS"),
    writer=on_demand("claude.writing"),
    facts=on_demand("claude.facts:FACTS"),
    live=on_demand("claude.live:LIVE"),
    installation=on_demand("claude.installation"),
    carrier=on_demand("claude.carrier:CARRIER"),
    rules=on_demand("claude.rules"),
    guard=on_demand("claude.guardrails"),
    readiness=on_demand("claude.readiness"),
    billing=on_demand("claude.account"),
    sample=on_demand("claude.sample"),
    autoresume=on_demand("claude.autoresume"),
)
