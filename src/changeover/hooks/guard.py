"""The guard hook, which holds each tool call against the guardrails of one launch.

It is a hook of its own, given only to a launch that has guardrails, so the everyday hook pays nothing for
it. Unlike that one it fails closed, needs no live run, and cannot be turned off by `CHANGEOVER_DISABLE`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import msgspec

from changeover.agents.engine.hook_events import OUR_MARK, Answer, HookEvent
from changeover.agents.protocols import HookedGuard
from changeover.agents.registry import Agent
from changeover.core.tasks import Session
from changeover.guardrails.rules import Guardrails
from changeover.system.stored import serialize


def verdict(agent: Agent, rules_file: str, read_payload: Callable[[], dict[str, Any]]) -> str | None:
    """The answer that refuses the tool call, or None if it may go ahead."""
    try:
        guard = cast("HookedGuard", agent.guard)
        guardrails = msgspec.json.decode(Path(rules_file).read_bytes(), type=Guardrails)
        rule = guardrails.broken_by(guard.actions(read_payload()))
    except Exception as error:
        return _refusal(agent, f"This call could not be checked against the user's rules: {error}")
    if rule is None:
        return None
    advice = (
        "Ask the user to do it." if rule.asks else "Do not try another way. Go on without it, and say so."
    )
    return _refusal(agent, f"For this task, the user has a rule not to {rule}. {advice}")


def _refusal(agent: Agent, reason: str) -> str:
    session = Session(agent=agent.name, id="", path="")
    event = HookEvent(kind="before_tool", name="PreToolUse", session=session, folder=None)
    message = f"{OUR_MARK} {reason}"
    # An agent with no hook protocol of its own calls us from a plugin, which reads `refusal`.
    return serialize(agent.live.render_answer(event, Answer(block=message)) or {"refusal": message})
