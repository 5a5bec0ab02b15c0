"""The fields that we read of a Codex rollout, from before 0.39 to 0.177.4."""

from msgspec import Raw, Struct, field
from msgspec.json import Decoder


class Part(Struct, gc=False):
    text: str = ""


class Change(Struct, gc=False):
    type: str = "update"
    move_path: str | None = None


class Provenance(Struct, gc=False):
    content_item_kinds: tuple[str, ...] = ()


class Failure(Struct, gc=False):
    message: str = ""


class Arguments(Struct, gc=False):
    """Of any tool."""

    cmd: str | tuple[str, ...] = ""
    command: str | tuple[str, ...] = ""
    workdir: str | None = None
    session_id: int | str | None = None
    input: str = ""
    plan: "tuple[Step, ...] | None" = None
    questions: "tuple[Question, ...]" = ()


class Step(Struct, gc=False):
    step: str = ""
    status: str = "pending"


class Question(Struct, gc=False):
    id: str = ""
    question: str = ""


class Payload(Struct, gc=False):
    """Of any record, and any item inside one."""

    type: str = ""
    id: str | None = None
    role: str = ""
    content: tuple[Part, ...] | str | None = None
    name: str = ""
    arguments: str | dict[str, Raw] = ""
    input: str = ""
    call_id: str | None = None
    output: str | tuple[Raw, ...] | None = None
    provenance: Provenance | None = field(default=None, name="internal_chat_message_metadata_passthrough")
    item: "Payload | None" = None
    message: str = ""
    text: str = ""
    cwd: str | None = None
    command: str | tuple[str, ...] = ""
    action: Arguments | None = None
    status: str | None = None
    aggregated_output: Raw = Raw(b'""')
    exit_code: int | None = None
    source: str | dict[str, Raw] | None = None
    changes: dict[str, Change] | None = None
    success: bool | None = None
    error: Failure | str | None = None
    kind: str | None = None
    num_turns: int = 0
    agent_thread_id: str | None = None


class Line(Struct, gc=False):
    timestamp: str | None = None
    ordinal: int | None = None
    type: str = ""
    payload: Payload | None = None


class HistoryBase(Struct, gc=False):
    thread_id: str = ""
    end_ordinal_exclusive: int = 0


class Meta(Struct, gc=False):
    """A `session_meta` line or its payload, or the bare first line of the oldest format."""

    type: str = ""
    payload: "Meta | None" = None
    id: str = ""
    timestamp: str | None = None
    instructions: Raw = Raw()
    cwd: str | None = None
    source: str | dict[str, Raw] | None = None
    thread_source: str | None = None
    parent_thread_id: str | None = None
    history_base: HistoryBase | None = None
    subagent_history_start_ordinal: int | None = None
    """Where a forked subagent's own lines begin."""


class Answer(Struct, gc=False):
    answers: tuple[str, ...] = ()


class Outcome(Struct, gc=False):
    """A tool's output, where that is JSON."""

    output: str = ""
    exit_code: int | None = None
    metadata: "Outcome | None" = None
    answers: dict[str, Answer] | None = None
    agent_id: str | None = None


LINE = Decoder(Line)
PAYLOAD = Decoder(Payload)
META = Decoder(Meta)
ARGUMENTS = Decoder(Arguments)
OUTCOME = Decoder(Outcome)
PART = Decoder(Part)
TEXT = Decoder(str)


def texts_of(content: tuple[Part, ...] | str | None) -> list[str]:
    return [content] if isinstance(content, str) else [part.text for part in content or () if part.text]


def text_of(content: tuple[Part, ...] | str | None) -> str:
    if isinstance(content, tuple) and len(content) == 1:
        return content[0].text.strip()
    return "\n".join(texts_of(content)).strip()
