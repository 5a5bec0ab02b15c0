"""The fields that we read of a Claude Code transcript, from 1.0.95 to 2.1.358. Bulky ones stay `Raw`."""

from msgspec import Raw, Struct, field
from msgspec.json import Decoder


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Raw = Raw(b"{}")
    tool_use_id: str = ""
    content: Raw = Raw(b'""')
    is_error: bool | None = None


Content = str | tuple[Block, ...] | None


class Message(Struct, gc=False):
    model: str | None = None
    content: Content = None
    stop_reason: str | None = None


class Origin(Struct, gc=False):
    kind: str = "human"


class Position(Struct, gc=False, rename="camel"):
    turn_index: int = 0


class Attachment(Struct, gc=False, rename="camel"):
    type: str = ""
    content: Raw = Raw(b"null")
    hook_event: str | None = None
    prompt: Content = None
    command_mode: str | None = None
    origin: Origin | None = None
    is_meta: bool | None = None
    plan_file_path: str | None = None


class Progress(Struct, gc=False):
    message: "Entry | str | None" = None
    """A copy of a subagent's record (2.1.33)."""


class Entry(Struct, gc=False, rename="camel"):
    """One line, of any type."""

    parent_uuid: str | None = None
    is_sidechain: bool | None = None
    cwd: str | None = None
    session_id: str = ""
    type: str = ""
    message: Message | None = None
    uuid: str | None = None
    timestamp: str | None = None
    tool_use_result: Raw = Raw(b"{}")
    tool_denial_kind: str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    origin: Origin | None = None
    prompt_source: str | None = None
    turn_position: Position | None = None
    attachment: Attachment | None = None
    subtype: str | None = None
    operation: str | None = None
    reason: str | None = None
    content: Content = None
    data: Progress | None = None


class Item(Struct, gc=False):
    """An entry of `TodoWrite` or of the task list."""

    id: str | int = ""
    content: str = ""
    subject: str = ""
    status: str = "pending"


class Question(Struct, gc=False):
    question: str = ""


class Input(Struct, gc=False):
    """The arguments of any tool."""

    command: str = ""
    file_path: str = ""
    notebook_path: str = ""
    description: str = ""
    pattern: str = ""
    url: str = ""
    run_in_background: bool = False
    todos: tuple[Item, ...] | None = None
    task_id: str | int = field(default="", name="taskId")
    subject: str = ""
    status: str = ""
    plan: str | None = None
    questions: tuple[Question, ...] = ()


class Annotation(Struct, gc=False):
    notes: str = ""


class Result(Struct, gc=False, rename="camel"):
    """The `toolUseResult` of any tool that succeeded."""

    type: str = ""
    plan: str | None = None
    task: Item | None = None
    tasks: tuple[Item, ...] | None = None
    success: bool = True
    answers: dict[str, str | list[str]] | None = None
    annotations: dict[str, Annotation] | None = None
    agent_id: str = ""


class File(Struct, gc=False):
    content: str = ""


class Attached(Struct, gc=False):
    file: File | None = None


ENTRY = Decoder(Entry)
INPUT = Decoder(Input)
RESULT = Decoder(Result)
FILE = Decoder(File)
CONTENT: Decoder[Content] = Decoder(Content)
ATTACHED: Decoder[str | list[str] | Attached | None] = Decoder(str | list[str] | Attached | None)


def texts_of(content: Content) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [block.text for block in content or () if block.type == "text"]
