"""GitHub Copilot CLI 1.0.102, on a provider of its own, which needs no login."""

import json
from pathlib import Path

from changeover.demo.exchange import Dialect
from changeover.demo.login import Account
from changeover.demo.script import Call, Run, Write
from tests.support.dialects import chat

DIALECT: Dialect = chat


def log_in(account: Account) -> dict[str, str]:
    trusted = [str(project) for project in account.projects]
    account.write(".copilot/config.json", json.dumps({"trustedFolders": trusted}))
    env = {
        "COPILOT_PROVIDER_BASE_URL": f"{account.url}/v1",
        "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "128000",
        "COPILOT_MODEL": "coder",
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
    }
    return env if account.is_default else {**env, "COPILOT_HOME": str(account.home / ".copilot")}


def tool_calls(step: Run | Write, *, project: Path) -> list[Call]:
    if isinstance(step, Run):
        return [Call("bash", {"command": step.command, "description": "Run a command"})]
    return [Call("create", {"path": str(project / step.path), "file_text": step.content})]
