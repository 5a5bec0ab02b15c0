"""How a session of Codex was started, whether it is archived, and what its requests cost (0.177.4)."""

import os
from collections.abc import Iterator

from msgspec import Struct
from msgspec.json import Decoder

from changeover.agents.codex import rollout
from changeover.agents.protocols import SessionFacts
from changeover.core.tasks import Session, TokenCount
from changeover.fastpath.values import epoch_seconds
from changeover.system.stream import read_records


class _Usage(Struct, gc=False):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0


class _Info(Struct, gc=False):
    last_token_usage: _Usage | None = None
    total_token_usage: _Usage | None = None


class _Payload(Struct, gc=False):
    type: str = ""
    info: _Info | None = None


class _Line(Struct, gc=False):
    timestamp: str | None = None
    payload: _Payload | None = None


def _was_headless(session: Session) -> bool:
    meta = rollout.read_meta(session.path)
    return meta is not None and meta.source in ("exec", "mcp")


def _is_archived(session: Session) -> bool:
    return "archived_sessions" in session.path.split(os.sep)


def _token_counts(session: Session) -> Iterator[tuple[float, TokenCount]]:
    previous = None
    for line in filter(None, read_records(session.path, Decoder(_Line))):
        info = line.payload.info if line.payload and line.payload.type == "token_count" else None
        # A count is written again, with the same running total, when only the limits have changed.
        if info and (usage := info.last_token_usage) and info != previous:
            previous = info
            count = TokenCount(usage.input_tokens, usage.cached_input_tokens, usage.output_tokens)
            yield epoch_seconds(line.timestamp) or 0, count


FACTS = SessionFacts(was_headless=_was_headless, is_archived=_is_archived, token_counts=_token_counts)
