"""Writing a session that Claude Code resumes, and copying one to another account (2.1.358)."""

import base64
import glob
import os
import re
import uuid
from collections.abc import Iterator, Sequence

from changeover.agents.claude import AGENT
from changeover.agents.claude.branches import origins
from changeover.agents.claude.compaction import BUFFER_TOKENS, SMALL_CONTEXT
from changeover.agents.claude.layers import layers_of, project_name
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.writing import Exchange, append_records, session_title, timestamp
from changeover.core.events import Picture
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import last_records
from changeover.fastpath.values import object_at, text
from changeover.system.stored import Json

hides_handoff = True

# Haiku, and the models before 5.x, hold 200K tokens and compact 33K short of that.
_SMALL_MODEL = re.compile(r"haiku|claude-(?:[a-z]+-)?[34]\b")


def write_session(seat: Seat, exchanges: Sequence[Exchange]) -> Session:
    """The replies have no `usage`, so neither the gauge nor the supervisor takes one for a real reply."""
    session_id, folder = str(uuid.uuid4()), os.path.realpath(seat.folder)
    project = seat.env.get("CLAUDE_CODE_PROJECT_DIR_NAME") or project_name(folder)
    path = os.path.join(AGENT.home(seat.env), "projects", project, f"{session_id}.jsonl")
    session = Session(agent=AGENT.name, id=session_id, path=path)
    records: list[Json] = []
    for prompt, reply in exchanges:
        answer = {"content": [{"type": "text", "text": reply}], "stop_reason": "end_turn"}
        for message in ({"role": "user", "content": prompt}, {"role": "assistant", **answer}):
            records.append(_record(session, folder, records[-1]["uuid"] if records else None, message))
    if exchanges:  # With no title, its list of sessions would show our launch prompt.
        records.insert(0, {"type": "ai-title", "aiTitle": session_title(exchanges), "sessionId": session_id})
    append_records(path, records)
    return session


def add_hidden_message(session: Session, folder: str, words: str, pictures: Sequence[Picture]) -> None:
    """End a session of ours with a message that the model gets and the screen does not show."""
    content = [{"type": "text", "text": words}, *map(_image_block, pictures)]
    parent = next(last_records(session.path), {}).get("uuid")
    record = _record(session, os.path.realpath(folder), parent, {"role": "user", "content": content})
    append_records(session.path, [record | {"isMeta": True}])


def files_of(session: Session, home: str) -> Iterator[str]:
    """Besides the transcript: those it was forked from, subagents, long results, tasks and checkpoints."""
    yield session.path
    yield from (path for path, _ in origins(session.path))
    kept_by_id = (os.path.join(home, kind, session.id) for kind in ("tasks", "file-history"))
    for folder in (session.path.removesuffix(".jsonl"), *kept_by_id):
        paths = glob.iglob(os.path.join(glob.escape(folder), "**"), recursive=True)
        yield from filter(os.path.isfile, paths)


def usual_model(seat: Seat, session: Session, last_model: str) -> str:
    layers = [layer.settings for layer in layers_of(AGENT.home(seat.env), seat.args, seat.folder)]
    choices = [
        *(settings.get("model") for settings in layers),
        seat.env.get("ANTHROPIC_MODEL"),
        *(object_at(settings, "env").get("ANTHROPIC_MODEL") for settings in layers),
    ]
    return next(filter(None, map(text, reversed(choices))), "default")


def capacity_tokens(seat: Seat, model_id: str | None) -> int | None:
    if (given := seat.env.get("CLAUDE_CODE_MAX_CONTEXT_TOKENS", "")).isdecimal():
        return int(given) - BUFFER_TOKENS
    is_small = model_id and _SMALL_MODEL.search(model_id) and "[1m]" not in model_id
    return SMALL_CONTEXT - BUFFER_TOKENS if is_small else None


def _record(session: Session, folder: str, parent: str | None, message: Json) -> Json:
    return {
        "parentUuid": parent,
        "isSidechain": False,
        "type": message["role"],
        "message": message,
        "uuid": str(uuid.uuid4()),
        "timestamp": timestamp(),
        "cwd": folder,
        "sessionId": session.id,
    }


def _image_block(picture: Picture) -> Json:
    data = base64.b64encode(picture.data).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": picture.media_type, "data": data}}
