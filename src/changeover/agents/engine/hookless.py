"""The functions of an adapter whose agent tells us nothing while it runs. On the hook path."""

from __future__ import annotations

from msgspec.structs import asdict

from changeover.agents.engine.fields import count, object_at
from changeover.agents.engine.launching import Output
from changeover.agents.engine.signals import Answer, HookEvent, Observation, StatusEvent
from changeover.core.gauge import Gauge
from changeover.core.tasks import Session
from changeover.system.fastjson import Json
from changeover.system.jsonl import first_records


def parse_hook(payload: Json) -> HookEvent | None:
    return None


def render_answer(event: HookEvent, answer: Answer) -> Json:
    return {}


def parse_status(payload: Json, now: float) -> StatusEvent | None:
    return None


def observe(session: Session) -> Observation:
    """The gauge in the heading of a transcript that we keep."""
    kept = object_at(next(first_records(session.path), {}), "gauge")
    return Observation(gauge=Gauge(**{field: count(kept.get(field)) for field in asdict(Gauge())}))


def parse_output(line: str, now: float) -> Output | None:
    return None


def was_read_only(session: Session) -> bool:
    return False
