"""Codex CLI."""

from changeover.agents.registry import Agent

AGENT = Agent(
    name="codex",
    title="Codex",
    executables=("codex",),
    install_hint="npm install -g @openai/codex",
    tested_version="0.177.4",
    default_home="~/.codex",
    home_variable="CODEX_HOME",
    session_variable="CODEX_THREAD_ID",
    implied_by=("codex", "gpt", "openai"),
    provider="openai",
    credentials_file="auth.json",
    has_account_part=True,
    instruction_files=(("AGENTS.override.md",), ("AGENTS.md",)),
    has_guardrails=True,
    local_rank=1,
    overhead_tokens=10_000,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from changeover.agents.codex import guardrails, launch, live, settings, transcript
    from changeover.agents.protocols import Adapter, Guard

    _: Adapter = live, transcript, launch, settings
    _guard: Guard = guardrails
