"""Where Codex keeps sessions: `sessions/YYYY/MM/DD/rollout-<time>-<id>.jsonl`."""

import os
from collections.abc import Iterator
from itertools import islice

from changeover.agents.codex import AGENT, places, rollout, wording
from changeover.agents.codex.conversation import read_events
from changeover.agents.codex.records import Meta, texts_of
from changeover.agents.shared import session_files
from changeover.agents.shared.session_files import Wanted
from changeover.events import Prompt, Reply
from changeover.tasks import Session


def find_sessions(home: str, root: str | None, is_wanted: Wanted | None = None) -> Iterator[Session]:
    in_worktree = session_files.worktree_test(root)
    found: set[str] = set()
    # A session that is resumed stays in the folder of its first day, so every day is a candidate.
    files = (file for file in places.rollouts(os.path.join(home, "sessions")) if file.name.endswith(".jsonl"))
    for path in session_files.newest_first(files, is_wanted):
        if session_files.is_plainly_elsewhere(path, in_worktree):
            continue
        meta = rollout.read_meta(path)
        if meta and _is_users(meta) and in_worktree(meta.cwd or _stated_folder(path)):
            session = _session(path, meta)
            if session.id not in found and (
                root is None or any(isinstance(event, Prompt | Reply) for event in read_events(session))
            ):
                found.add(session.id)
                yield session


def session_by_id(home: str, session_id: str) -> Session | None:
    path = next(places.files_in(home, session_id), None) if session_id else None
    return session_at(path) if path else None


def session_at(path: str) -> Session | None:
    if not os.path.isfile(path):
        return None
    meta = rollout.read_meta(path)
    if meta and _is_subagents(meta):
        raise session_files.subagent_error(path, meta.parent_thread_id or "")
    return _session(path, meta) if meta else None


def _session(path: str, meta: Meta) -> Session:
    session_id = meta.id or os.path.splitext(os.path.basename(path))[0][-36:]
    return Session(agent=AGENT.name, id=session_id, path=os.path.abspath(path))


def _is_subagents(meta: Meta) -> bool:
    by_codex = isinstance(meta.source, dict) and "custom" not in meta.source
    return by_codex or meta.thread_source == "subagent"


def _is_users(meta: Meta) -> bool:
    """Codex also starts threads by itself, such as those that consolidate its memory."""
    return meta.thread_source in (None, "user") and not _is_subagents(meta)


def _stated_folder(path: str) -> str:
    """The oldest format names its folder only to the model."""
    lines = filter(None, islice(rollout.read_lines(path), 10))
    texts = (text for line in lines if line.payload for text in texts_of(line.payload.content))
    return next(filter(None, map(wording.stated_folder, texts)), "")
