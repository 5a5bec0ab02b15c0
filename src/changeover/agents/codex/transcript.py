"""Where Codex keeps its sessions: `sessions/YYYY/MM/DD/rollout-<time>-<id>.jsonl`."""

import os
from functools import lru_cache
from itertools import islice

from changeover.agents.codex import AGENT, messages, rollout
from changeover.agents.codex.conversation import read_events
from changeover.agents.engine.sessions import Header, SessionFiles, possible_folder
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import SEARCH_LIMIT_BYTES, last_records
from changeover.fastpath.values import object_at, text

_RENAME_SEARCH_BYTES = 1 << 20


class _Sessions(SessionFiles, frozen=True):
    def working_folder(self, session: Session) -> str | None:
        """Return the latest turn's folder. A `cd` does not move a session, but a resume elsewhere does."""
        size = os.path.getsize(session.path) if os.path.isfile(session.path) else 0
        return _folder_at_size(session.path, size) or super().working_folder(session)


@lru_cache(1)
def _folder_at_size(path: str, size: int) -> str | None:
    """The start of a huge turn is far from the end, so the answer is kept until the file's `size` changes."""
    return _latest_folder(path)


def _latest_folder(path: str, limit_bytes: int = SEARCH_LIMIT_BYTES) -> str | None:
    records = last_records(path, b'"turn_context"', limit_bytes=limit_bytes)
    turns = (each for each in records if each.get("type") == "turn_context")
    return possible_folder(text(object_at(next(turns, None), "payload").get("cwd")))


def _folder_after_rename(path: str) -> str | None:
    """Where a session now works, if the folder that it began in is gone."""
    meta = rollout.read_meta(path)
    is_gone = meta is not None and not os.path.exists(meta.cwd or "")
    return _latest_folder(path, _RENAME_SEARCH_BYTES) if is_gone else None


def _read_header(path: str) -> Header | None:
    meta = rollout.read_meta(path)
    if meta is None:
        return None
    is_started_by_codex = isinstance(meta.source, dict) and "custom" not in meta.source
    is_subagents = is_started_by_codex or meta.thread_source == "subagent"
    return Header(
        id=meta.id or os.path.splitext(os.path.basename(path))[0][-36:],
        folder=meta.cwd or _stated_folder(path),
        parent_id=(meta.parent_thread_id or "") if is_subagents else None,
        # Codex also starts threads by itself, such as those that consolidate its memory.
        is_users=meta.thread_source in (None, "user"),
    )


def _stated_folder(path: str) -> str:
    """The oldest format names its folder only to the model."""
    lines = filter(None, islice(rollout.read_lines(path), 10))
    texts = (each for line in lines if line.payload for each in rollout.texts_of(line.payload.content))
    return next(filter(None, map(messages.stated_folder, texts)), "")


# A session that is resumed stays in the folder of its first day, so every day is searched.
SESSIONS = _Sessions(
    AGENT.name,
    (
        "sessions/*/*/*/*{id}*.jsonl",
        "sessions/*{id}*.jsonl",
        "archived_sessions/*{id}*.jsonl",
        "archived_sessions/*/*/*/*{id}*.jsonl",
    ),
    _read_header,
    read_events,
    folder_after_rename=_folder_after_rename,
)
