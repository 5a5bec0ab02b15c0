"""Where Grok Build keeps its sessions: `sessions/<percent-encoded launch folder>/<id>/updates.jsonl`."""

import os
from itertools import islice
from urllib.parse import unquote

from changeover.agents.engine.sessions import Header, SessionFiles, Worktree
from changeover.agents.grok import AGENT, files
from changeover.agents.grok.conversation import read_events
from changeover.agents.grok.records import LINE
from changeover.core.tasks import Session
from changeover.fastpath.values import object_at, text
from changeover.system.files import read_text
from changeover.system.stream import read_records

_OPENING_RECORDS = 20


class _Sessions(SessionFiles, frozen=True):
    def session_at(self, path: str) -> Session | None:
        """Take a session's folder, its updates, or a file of signals under any name."""
        path = os.path.abspath(path)
        if os.path.isdir(path):
            return super().session_at(os.path.join(path, files.UPDATES)) or _from_signals(
                os.path.join(path, files.SIGNALS)
            )
        if os.path.basename(path) in (files.SIGNALS, "chat_history.jsonl"):
            return super().session_at(files.beside(path, files.UPDATES)) or _from_signals(path)
        return super().session_at(path) or _from_signals(path)


def _from_signals(path: str) -> Session | None:
    if not files.holds_signals(path):
        return None
    folder, name = os.path.basename(os.path.dirname(path)), os.path.basename(path)
    return Session(agent=AGENT.name, id=folder if name == files.SIGNALS else f"{folder}-{name}", path=path)


def _read_header(path: str) -> Header | None:
    line = next(filter(None, islice(read_records(path, LINE), _OPENING_RECORDS)), None)
    if line is None:
        return None
    summary = files.document(files.beside(path, files.SUMMARY))
    is_subagents = str(summary.get("session_kind")).startswith("subagent")
    # A fork's first lines may carry its parent's id, so the name of a folder in the account wins.
    recorded_id = None if files.in_home(path) else line.params.session_id
    return Header(
        id=recorded_id or os.path.basename(os.path.dirname(path)),
        folder=text(object_at(summary, "info").get("cwd")),
        parent_id=(text(summary.get("parent_session_id")) or "") if is_subagents else None,
    )


def _is_for_worktree(group: str, worktree: Worktree) -> bool:
    """A name that would be too long is a slug and a hash, and then the path is in a file."""
    name = os.path.basename(group)
    return worktree.holds(
        unquote(name) if "%" in name else (read_text(os.path.join(group, ".cwd")) or "").strip()
    )


SESSIONS = _Sessions(
    AGENT.name, ("sessions/*/{id}/updates.jsonl",), _read_header, read_events, _is_for_worktree
)
