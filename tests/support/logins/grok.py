"""Grok Build 1.0.41, on a dummy API key."""

from pathlib import Path

import tomlkit

from changeover.demo.exchange import Dialect
from changeover.demo.login import Account
from changeover.demo.script import Call, Run, Write
from tests.support.dialects import xai

DIALECT: Dialect = xai


def log_in(account: Account) -> dict[str, str]:
    trusted = {str(project): {"trusted": True} for project in account.projects}
    account.write(".grok/trusted_folders.toml", tomlkit.dumps({"folders": trusted}))
    # Without the second table, the first start adds it.
    config = {
        "ui": {"permission_mode": "always-approve"},
        "marketplace": {"default_skills_installs_purged": True},
    }
    account.write(".grok/config.toml", tomlkit.dumps(config))
    env = {
        **dict.fromkeys(("GROK_XAI_API_BASE_URL", "GROK_CLI_CHAT_PROXY_BASE_URL"), f"{account.url}/v1"),
        "XAI_API_KEY": "dummy",
        "GROK_DISABLE_AUTOUPDATER": "1",
    }
    return env if account.is_default else {**env, "GROK_HOME": str(account.home / ".grok")}


def tool_calls(step: Run | Write, *, project: Path) -> list[Call]:
    if isinstance(step, Run):
        return [Call("run_terminal_command", {"command": step.command, "description": "Run it"})]
    return [Call("write", {"file_path": str(project / step.path), "content": step.content})]
