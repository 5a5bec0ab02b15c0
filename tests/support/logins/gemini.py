"""Gemini CLI 0.72.0, on an API key."""

import json
from pathlib import Path

from changeover.demo.exchange import Dialect
from changeover.demo.login import Account
from changeover.demo.script import Call, Run, Write
from tests.support.dialects import gemini

DIALECT: Dialect = gemini


def log_in(account: Account) -> dict[str, str]:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "tools": {"allowed": ["run_shell_command", "write_file", "replace"]},
    }
    trusted = {str(project): "TRUST_FOLDER" for project in account.projects}
    account.write(".gemini/settings.json", json.dumps(settings))
    account.write(".gemini/trustedFolders.json", json.dumps(trusted))
    env = {"GEMINI_API_KEY": "rehearsal", "GOOGLE_GEMINI_BASE_URL": account.url}
    return env if account.is_default else env | {"GEMINI_CLI_HOME": str(account.home)}


def tool_calls(step: Run | Write, *, project: Path) -> list[Call]:
    if isinstance(step, Run):
        return [Call("run_shell_command", {"command": step.command})]
    return [Call("write_file", {"file_path": str(project / step.path), "content": step.content})]
