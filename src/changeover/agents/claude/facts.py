"""How a session of Claude Code was started, and what its requests cost (2.1.358)."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.json import Decoder

from changeover.agents.protocols import SessionFacts
from changeover.core.tasks import Session, TokenCount
from changeover.fastpath.transcripts import first_records, last_records
from changeover.fastpath.values import epoch_seconds
from changeover.system.stream import read_records


class _Usage(Struct, gc=False):
    input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    output_tokens: int = 0


class _Message(Struct, gc=False):
    id: str = ""
    usage: _Usage | None = None


class _Record(Struct, gc=False):
    type: str = ""
    timestamp: str | None = None
    message: _Message | None = None


def _was_headless(session: Session) -> bool:
    """Print mode and the SDKs write an `entrypoint` such as `sdk-cli`, and the terminal writes `cli`.

    Both ends are read, because a session can be resumed in the other mode.
    """
    ends = (next(read(session.path, b'"entrypoint"'), {}) for read in (first_records, last_records))
    return all(str(record.get("entrypoint")).startswith("sdk") for record in ends)


def _token_counts(session: Session) -> Iterator[tuple[float, TokenCount]]:
    # Each block of a response is a record with a copy of the usage, and the last copy is the final one.
    responses: dict[str, tuple[str | None, _Usage]] = {}
    for record in filter(None, read_records(session.path, Decoder(_Record))):
        if record.type == "assistant" and record.message and record.message.usage:
            responses[record.message.id] = record.timestamp, record.message.usage
    for timestamp, usage in responses.values():
        cached = usage.cache_read_input_tokens
        sent = usage.input_tokens + usage.cache_creation_input_tokens + cached
        yield epoch_seconds(timestamp) or 0, TokenCount(sent, cached, usage.output_tokens)


FACTS = SessionFacts(was_headless=_was_headless, token_counts=_token_counts)
