"""One question to Codex's app server, which answers with no model call."""

from collections.abc import Mapping, Sequence
from typing import Any

from changeover.agents.engine.cli_queries import first_answer
from changeover.fastpath.values import object_at


def ask(
    executable: str, env: Mapping[str, str], method: str, options: Sequence[str] = (), **params: Any
) -> dict[str, Any]:
    """The result of `method`, which is empty if the server gave none."""
    questions: list[dict[str, Any]] = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "changeover", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": method, **({"params": params} if params else {})},
    ]
    argv = [executable, *options, "app-server"]
    return object_at(first_answer(argv, env, questions, lambda reply: reply.get("id") == 2), "result")
