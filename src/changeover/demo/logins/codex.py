"""Codex 0.177.4, on a custom provider, which needs no login."""

import json
from pathlib import Path

import tomlkit

from changeover.demo.dialects import responses
from changeover.demo.exchange import Dialect
from changeover.demo.login import Account
from changeover.demo.script import Call, Run, Write

DIALECT: Dialect = responses


def log_in(account: Account) -> dict[str, str]:
    provider = {
        "name": "rehearsal",
        "base_url": f"{account.url}/v1",
        "wire_api": "responses",
        "request_max_retries": 1,
        "stream_max_retries": 1,
    }
    config = {
        "model_provider": "rehearsal",
        "chatgpt_base_url": account.url,
        "check_for_update_on_startup": False,
        "approval_policy": "never",
        "sandbox_mode": "workspace-write",
        # The throwaway home is usually in /tmp, and must be as read-only to the agent as a real one.
        "sandbox_workspace_write": {"exclude_slash_tmp": True},
        "analytics": {"enabled": False},
        "model_providers": {"rehearsal": provider},
        "projects": {str(project): {"trust_level": "trusted"} for project in account.projects},
    }
    account.write(".codex/config.toml", tomlkit.dumps(config))
    return {} if account.is_default else {"CODEX_HOME": str(account.home / ".codex")}


def tool_calls(step: Run | Write, *, project: Path) -> list[Call]:
    """Write the step as JavaScript. The default model has only `exec`, whose code calls the other tools."""
    if isinstance(step, Run):
        # A login shell would replace the PATH with the system's.
        call = f"exec_command({json.dumps({'cmd': step.command, 'login': False})})"
    else:
        lines = "".join(f"+{line}\n" for line in step.content.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {project / step.path}\n{lines}*** End Patch"
        call = f"apply_patch({json.dumps(patch)})"
    return [Call("exec", f"text(await tools.{call});")]
