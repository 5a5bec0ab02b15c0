"""Writing a session that Codex resumes, and copying one to another account (0.177.4)."""

import os
import re
import time
import uuid
from collections.abc import Iterator, Sequence

from changeover.agents.codex import AGENT, rollout
from changeover.agents.codex.layers import layers_of
from changeover.agents.codex.live import COMPACTION_SHARE, COPY_MARK
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.writing import Exchange, append_records, session_title, timestamp
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import first_records
from changeover.fastpath.values import count, object_at, text
from changeover.system.stored import Json
from changeover.system.stream import open_unpacked

hides_handoff = False

_SUBAGENT_ID = re.compile(rb'"agent_thread_id": ?"([\w-]+)"')


def write_session(seat: Seat, exchanges: Sequence[Exchange]) -> Session:
    session_id, home, now = str(uuid.uuid4()), AGENT.home(seat.env), timestamp()
    *day, name = time.strftime(f"%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S-{session_id}.jsonl").split("/")
    path = os.path.join(home, "sessions", *day, name)
    header = {
        "id": session_id,
        "timestamp": now,
        "cwd": seat.folder,
        "originator": "changeover",
        "cli_version": AGENT.tested_version,
        # Its own list of sessions shows only those of this source and the current provider.
        "source": "cli",
        "model_provider": text(_config(seat).get("model_provider")) or "openai",
    }
    lines = [("session_meta", header), *(line for exchange in exchanges for line in _turn(*exchange))]
    append_records(path, ({"timestamp": now, "type": kind, "payload": payload} for kind, payload in lines))
    # With no name, it would be named after our launch prompt, like every other session that we write.
    named = {"id": session_id, "thread_name": session_title(exchanges), "updated_at": now}
    append_records(os.path.join(home, "session_index.jsonl"), [named])
    return Session(agent=AGENT.name, id=session_id, path=path)


def files_of(session: Session, home: str) -> list[str]:
    """Besides the rollout: the files whose history it continues, and the rollouts of its subagents."""
    paths = [session.path]
    for path in paths:  # The list grows as it is read.
        paths += [other for other in _named_in(path) if other and other not in paths]
    return paths


def usual_model(seat: Seat, session: Session, last_model: str) -> str | None:
    """Without one in the settings, the default is known only from the turns that were made with it."""
    turns = first_records(session.path, b'"turn_context"')
    used = (text(object_at(turn, "payload").get("model")) for turn in turns)
    return text(_config(seat).get("model")) or next((m for m in used if m and m != last_model), None)


def capacity_tokens(seat: Seat, model_id: str | None) -> int | None:
    window = count(_config(seat).get("model_context_window"))
    return int(window * COMPACTION_SHARE) if window else None


def _config(seat: Seat) -> Json:
    return layers_of(AGENT.home(seat.env), seat.args, seat.folder).config


def _turn(prompt: str, reply: str) -> Iterator[tuple[str, Json]]:
    """The model is sent the items, and the screen shows the events."""
    turn_id = str(uuid.uuid4())
    yield "event_msg", {"type": "task_started", "turn_id": turn_id}
    yield "response_item", _message("user", "input_text", prompt)
    yield "event_msg", {"type": "user_message", "message": prompt}
    yield "response_item", _message("assistant", "output_text", reply)
    yield "event_msg", {"type": "agent_message", "message": reply, COPY_MARK: True}
    yield "event_msg", {"type": "task_complete", "turn_id": turn_id}


def _message(role: str, kind: str, words: str) -> Json:
    return {"type": "message", "role": role, "content": [{"type": kind, "text": words}]}


def _named_in(path: str) -> Iterator[str | None]:
    meta = rollout.read_meta(path)
    if meta and meta.history_base:
        yield rollout.base_file(path, meta.history_base.thread_id)
    with open_unpacked(path) as file:
        for thread_id in {found for line in file for found in _SUBAGENT_ID.findall(line)}:
            yield next(rollout.files_near(path, thread_id.decode()), None)
