"""Gemini CLI."""

import sys

from changeover.agents.registry import Agent, on_demand

_SYSTEM_FOLDERS = {"darwin": "/Library/Application Support/GeminiCli", "win32": r"C:\ProgramData\gemini-cli"}
SYSTEM_FOLDER = _SYSTEM_FOLDERS.get(sys.platform, "/etc/gemini-cli")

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
    notice=(
        "Gemini CLI no longer serves personal Google plans (free, AI Pro and Ultra). "
        "It needs a paid API or Vertex key, or Code Assist Standard or Enterprise."
    ),
    provider="google",
    address_variable="GOOGLE_GEMINI_BASE_URL",
    key_variables=(
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
        "GOOGLE_GENAI_USE_VERTEXAI",
        "GOOGLE_CLOUD_PROJECT",
        "GOOGLE_VERTEX_BASE_URL",
    ),
    server_files=(
        "{home}/settings.json",
        "{home}/extensions/*/gemini-extension.json",
        "{project}/.gemini/settings.json",
    ),
    rule_places=(
        SYSTEM_FOLDER,
        ".gemini",
        ".geminiignore",
        "$GEMINI_CLI_SYSTEM_SETTINGS_PATH",
        "$GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
    ),
    rules=on_demand("gemini.guardrails"),
    guard=on_demand("gemini.guardrails"),
    carrier=on_demand("gemini.carrier:CARRIER"),
    readiness=on_demand("gemini.readiness"),
    launcher=on_demand("gemini.launch:LAUNCHER"),
    sessions=on_demand("gemini.transcript:SESSIONS"),
    live=on_demand("gemini.live:LIVE"),
    installation=on_demand("gemini.installation"),
    sample=on_demand("gemini.sample"),
)
