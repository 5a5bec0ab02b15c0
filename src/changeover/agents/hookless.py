"""The `Live` functions of an agent that never calls us."""

from changeover.agents.protocols import Json
from changeover.agents.signals import Answer, HookEvent, StatusEvent


def parse_hook(payload: Json) -> HookEvent | None:
    return None


def render_answer(event: HookEvent, answer: Answer) -> Json:
    return {}


def parse_status(payload: Json, now: float) -> StatusEvent | None:
    return None
