"""A running Gemini CLI: its hook payloads, and the two ends of its session."""

import os
import re
import time

from msgspec.structs import replace

from changeover.agents.engine import hook_protocol
from changeover.agents.engine.hook_events import OUR_MARK, Answer, HookEvent
from changeover.agents.engine.observations import Observation
from changeover.agents.engine.tables import HookFields, Table
from changeover.agents.gemini import log
from changeover.agents.gemini.failures import parse_failure
from changeover.agents.protocols import Live
from changeover.core.gauge import Gauge, window_override
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.fastpath.values import count, epoch_seconds, number, object_at, objects_in, parse_object, text
from changeover.system.files import list_folder, read_bytes
from changeover.system.stored import Json

# Each event by its name in the shared protocol. PreCompress is no use: it comes before every request.
EVENTS = {
    "SessionStart": "SessionStart",
    "BeforeAgent": "UserPromptSubmit",
    "BeforeTool": "PreToolUse",
    "AfterTool": "PostToolUse",
    "AfterAgent": "Stop",
}
ATTACHMENTS = "--- Content from referenced files ---"
# Set by a launch that resumes a session: its file's size at that moment, and its path.
RESUMING_VARIABLE = "CHANGEOVER_GEMINI_RESUMING"
# Set by a launch that has attached the shared memory.
BRIEFED_VARIABLE = "CHANGEOVER_GEMINI_BRIEFED"

_RESUME_PATIENCE_SECONDS = 20
# Other sessions in the project write to the same log.
_LATEST_INPUTS, _INPUTS_BYTES = 5, 64 << 10
_ACTING_TOOLS = ("run_shell_command", "replace", "write_file")
# Neither figure is in a session (0.72.0).
_WINDOW, _GEMMA_WINDOW, _COMPRESSION_SHARE = 1_048_576, 256_000, 0.5


def parse_hook(payload: Json) -> HookEvent | None:
    name = text(payload.get("hook_event_name")) or ""
    event = hook_protocol.parse_event("gemini", payload | {"hook_event_name": EVENTS.get(name)})
    if event is None:
        return None
    size, _, resumed = os.environ.get(RESUMING_VARIABLE, "").partition(" ")
    if resumed.endswith(f"-{event.session.id[:8]}.jsonl"):
        event = replace(event, session=replace(event.session, path=resumed))
        if event.kind == "prompt" and (event.prompt or "").startswith(OUR_MARK):
            _await_resume(resumed, int(size))
    is_briefed = payload.get("source") == "startup" and BRIEFED_VARIABLE in os.environ
    return replace(
        event,
        name=name,
        is_new=event.is_new and not is_briefed,
        session=_as_filed(event.session),
        hears_context=event.hears_context and event.kind != "before_tool",
        portable=event.kind == "prompt" and _is_portable(event.prompt or "", event.session),
        acts=payload.get("tool_name") in _ACTING_TOOLS,
        output="".join(log.texts_of(object_at(payload, "tool_response").get("llmContent"))) or None,
    )


def render_answer(event: HookEvent, answer: Answer) -> Json:
    if answer.block:
        return {"decision": "deny", "reason": answer.block}
    return hook_protocol.render_answer(event, answer)


def observe(session: Session) -> Observation:
    head = log.header(session.path)
    reply: Json = {}
    error: Json = {}
    idle = None
    for message in log.last_messages(session.path, head):
        idle = _ends_turn(message) if idle is None else idle
        if _fill(message):
            reply = message
            break
        if message.get("type") == "error" and _words(message).startswith(log.API_ERROR):
            error = error or message
    model = text(reply.get("model"))
    reading = Reading(source="transcript", replied_at=epoch_seconds(reply.get("timestamp")), model_id=model)
    failure = None
    if error:
        at = epoch_seconds(error.get("timestamp")) or os.path.getmtime(session.path)
        failure = parse_failure(_words(error), at, model)
    window = window_override() or (_GEMMA_WINDOW if "gemma" in (model or "") else _WINDOW)
    gauge = Gauge(
        fill=_fill(reply),
        floor=next(filter(None, map(_fill, log.first_replies(session.path, head))), None),
        compacts_at=round(window * _compression_share(session.path)),
    )
    return Observation(gauge=gauge, reading=reading, idle=idle).ending_in(failure)


def _fill(message: Json) -> int | None:
    return count(object_at(message, "tokens").get("input"))


def _words(message: Json) -> str:
    return "".join(log.texts_of(message.get("content")))


def _ends_turn(message: Json) -> bool | None:
    """None for a message that says nothing either way."""
    kind, words = message.get("type"), _words(message)
    if kind == "error" or (kind == "info" and words == log.CANCELLED):
        return True
    if kind == "gemini":
        return bool(words) and not message.get("toolCalls")
    return False if kind == "user" else None


def _compression_share(path: str) -> float:
    folder = log.folder_of(path)
    project, home = log.project_of(folder), os.path.dirname(os.path.dirname(folder))
    layers = [os.path.join(project, ".gemini"), home] if project else [home]
    files = [os.path.join(layer, "settings.json") for layer in layers]
    if not any(b"compressionThreshold" in (read_bytes(file) or b"") for file in files):
        return _COMPRESSION_SHARE
    from changeover.agents.gemini.configuration import first_setting

    return number(first_setting(files, "model", "compressionThreshold")) or _COMPRESSION_SHARE


def _is_portable(prompt: str, session: Session) -> bool:
    """What a blocking AfterAgent hook says comes as a prompt too, but only typed input is in `logs.json`."""
    if ATTACHMENTS in prompt or "<hook_context>" in prompt or not hook_protocol.is_whole_as_text(prompt):
        return False
    latest = _latest_inputs(os.path.join(log.folder_of(session.path), "logs.json"), prompt)
    return not latest or any(str(entry.get("message")).split() == prompt.split() for entry in latest)


def _latest_inputs(path: str, prompt: str) -> list[Json]:
    """Read the last entries of the array of typed inputs, which grows with every session in the project."""
    try:
        with open(path, "rb") as file:
            # In JSON, one character can take as many as twelve bytes.
            file.seek(max(0, file.seek(0, os.SEEK_END) - _INPUTS_BYTES - 12 * len(prompt)))
            end = file.read()
    except OSError:
        return []
    # A brace before a bare quote opens an entry, since a quote inside a message is escaped.
    first = re.search(rb'\{\s*"\w+":', end)
    entries = parse_object(b'{"all":[%b}' % end[first.start() :]) if first else None
    return objects_in((entries or {}).get("all"))[-_LATEST_INPUTS:]


def _await_resume(path: str, size: int) -> None:
    """Unless a hook delays it, the opening prompt is sent before the session is loaded (0.72.0)."""
    deadline = time.monotonic() + _RESUME_PATIENCE_SECONDS
    with open(path, "rb", buffering=0) as file:
        while file.seek(size) and b'"sessionId"' not in file.read() and time.monotonic() < deadline:
            time.sleep(0.02)


def _as_filed(session: Session) -> Session:
    """A resume can name a file that is not there, and a change of model changes the id but not the file."""
    folder = os.path.dirname(session.path)
    if not os.path.exists(session.path):
        names = (name for name in list_folder(folder) if name.endswith(f"-{session.id[:8]}.jsonl"))
        session = replace(session, path=next((os.path.join(folder, name) for name in names), session.path))
    return replace(session, id=log.header(session.path).get("sessionId", session.id))


LIVE = Live(
    table=Table(hooks=HookFields(events={"BeforeTool": "before_tool", "AfterTool": "after_tool"})),
    parse_hook=parse_hook,
    render_answer=render_answer,
    observe=observe,
)
