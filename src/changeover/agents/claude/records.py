"""The fields that we read of a Claude Code transcript. Bulky ones stay `Raw` until they are asked for."""

from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from changeover.system.stream import decode

# The values of `usageLimitNote` that tell the model to wrap its turn up.
# The first comes within the grace allowance, and the second just short of the limit. "release" undoes them.
WIND_DOWN_NOTES = ("wrap_up", "near_limit")


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] | None = None
    tool_use_id: str = ""
    content: Raw = Raw(b'""')
    is_error: bool | None = None
    source: Raw = Raw(b"{}")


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
    filename: str | None = None
    path: str | None = None
    condition: str | None = None
    met: bool = False
    sentinel: bool = False
    """Whether a goal's status was written by `/goal`, and not by a check of the goal."""


class Progress(Struct, gc=False):
    message: "Entry | str | None" = None
    """A copy of a subagent's record (2.1.33)."""


class PermissionDecision(Struct, gc=False):
    decision: str = ""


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
    tool_denial_before_run: bool | None = None
    permission_decision: PermissionDecision | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    usage_limit_note: str | None = None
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
    """An entry of the task list, or a task that runs in the background."""

    id: str | int = ""
    subject: str = ""
    status: str = "pending"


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
    is_async: bool = False
    background_task_id: str = ""


class File(Struct, gc=False):
    content: str = ""


class ImageSource(Struct, gc=False):
    media_type: str = "image/png"
    data: str = ""


class Attached(Struct, gc=False):
    file: File | None = None


ENTRY = Decoder(Entry)
RESULT = Decoder(Result)
IMAGE_SOURCE = Decoder(ImageSource)
CONTENT: Decoder[Content] = Decoder(Content)
ATTACHED: Decoder[str | list[str] | Attached | None] = Decoder(str | list[str] | Attached | None)


def texts_of(content: Content) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [block.text for block in content or () if block.type == "text"]


def result_text(content: Raw) -> str:
    return "\n".join(texts_of(decode(content, CONTENT)))


def image_url(source: Raw) -> str:
    image = decode(source, IMAGE_SOURCE) or ImageSource()
    return f"data:{image.media_type};base64,{image.data}"
