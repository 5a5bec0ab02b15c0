"""pi 1.12.0, on a provider of its own, which needs no login."""

import json
from pathlib import Path

from changeover.demo.exchange import Dialect
from changeover.demo.login import Account
from changeover.demo.script import Call, Run, Write
from tests.support.dialects import chat

DIALECT: Dialect = chat


def log_in(account: Account) -> dict[str, str]:
    provider = {
        "baseUrl": f"{account.url}/v1",
        "api": "openai-completions",
        "apiKey": "rehearsal",
        "models": [{"id": "coder", "contextWindow": 128_000, "input": ["text", "image"]}],
    }
    account.write(".pi/agent/models.json", json.dumps({"providers": {"rehearsal": provider}}))
    settings = {"defaultProvider": "rehearsal", "defaultModel": "coder"}
    account.write(".pi/agent/settings.json", json.dumps(settings))
    second = {"PI_CODING_AGENT_DIR": str(account.home / ".pi" / "agent")}
    return {"PI_OFFLINE": "1", **({} if account.is_default else second)}


def tool_calls(step: Run | Write, *, project: Path) -> list[Call]:
    if isinstance(step, Run):
        return [Call("bash", {"command": step.command})]
    return [Call("write", {"path": step.path, "content": step.content})]
