"""Gemini CLI."""

from changeover.agents.registry import Agent

AGENT = Agent(
    name="gemini",
    title="Gemini CLI",
    executables=("gemini",),
    install_hint="npm install -g @google/gemini-cli",
    tested_version="0.72.0",
    default_home="~/.gemini",
    home_variable="GEMINI_CLI_HOME",
    home_subfolder=".gemini",
    implied_by=("gemini",),
    instruction_files=(("GEMINI.md",),),
    follows_imports=True,
    needs_hooks_to_resume=True,
)
