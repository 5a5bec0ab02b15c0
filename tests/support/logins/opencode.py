"""OpenCode 1.19.5, on a provider of its own, which needs no login."""

import json
from pathlib import Path

from changeover.demo.exchange import Dialect
from changeover.demo.login import Account
from changeover.demo.script import Call, Run, Write
from tests.support.dialects import chat

DIALECT: Dialect = chat


def log_in(account: Account) -> dict[str, str]:
    sees_images = {"input": ["text", "image"], "output": ["text"]}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{account.url}/v1", "apiKey": "rehearsal"},
        "models": {"coder": {"limit": {"context": 128_000, "output": 8000}, "modalities": sees_images}},
    }
    config = {"model": "rehearsal/coder", "provider": {"rehearsal": provider}, "autoupdate": False}
    file = ".config/opencode/opencode.json"
    account.write(file, json.dumps(config))
    second = {"XDG_DATA_HOME": str(account.home / "data"), "OPENCODE_CONFIG": str(account.home / file)}
    return {"OPENCODE_DISABLE_MODELS_FETCH": "1", **({} if account.is_default else second)}


def tool_calls(step: Run | Write, *, project: Path) -> list[Call]:
    if isinstance(step, Run):
        return [Call("bash", {"command": step.command, "description": "Run a command"})]
    return [Call("write", {"filePath": str(project / step.path), "content": step.content})]
