"""Claude Code 2.1.358, on a dummy subscription."""

import json
from pathlib import Path

from changeover.demo.dialects import anthropic
from changeover.demo.exchange import Dialect
from changeover.demo.login import Account
from changeover.demo.script import Call, Run, Write

DIALECT: Dialect = anthropic


def log_in(account: Account) -> dict[str, str]:
    trusted = {project.as_posix(): {"hasTrustDialogAccepted": True} for project in account.projects}
    state = {
        "hasCompletedOnboarding": True,
        "hasSeenAutoDefaultNotice": True,
        "hasSeenAutoDefaultNudge": True,
        "projects": trusted,
    }
    account.write(".claude.json" if account.is_default else ".claude/.claude.json", json.dumps(state))
    # The default mode, auto, needs a safety check that only the real service can do.
    permissions = {"defaultMode": "acceptEdits", "allow": ["Bash"]}
    account.write(".claude/settings.json", json.dumps({"permissions": permissions}, indent=2))
    env = {
        "ANTHROPIC_BASE_URL": account.url,
        # A token in the environment counts as a subscription, and is not stored in the macOS Keychain.
        "CLAUDE_CODE_OAUTH_TOKEN": "sk-ant-oat01-dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "1",
        "CLAUDE_CODE_TMPDIR": str(account.home / "tmp"),
    }
    return env if account.is_default else {**env, "CLAUDE_CONFIG_DIR": str(account.home / ".claude")}


def tool_calls(step: Run | Write, *, project: Path) -> list[Call]:
    if isinstance(step, Run):
        return [Call("Bash", {"command": step.command})]
    return [Call("Write", {"file_path": str(project / step.path), "content": step.content})]
