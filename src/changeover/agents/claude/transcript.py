"""Where Claude Code keeps its sessions: `projects/<slug of the launch folder>/<id>.jsonl`."""

import os
from functools import cache
from itertools import islice
from unicodedata import normalize

from changeover.agents.claude import AGENT
from changeover.agents.claude.conversation import read_events
from changeover.agents.claude.layers import SLUG_LIMIT
from changeover.agents.claude.records import ENTRY
from changeover.agents.engine.folders import folder_after_cd
from changeover.agents.engine.sessions import Header, SessionFiles, Worktree
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import last_records
from changeover.fastpath.values import text
from changeover.system.stream import read_records

_OPENING_RECORDS = 500
_OWN_TYPES = ("attachment", "file-history-snapshot", "last-prompt", "permission-mode", "queue-operation")


class _Sessions(SessionFiles, frozen=True):
    def working_folder(self, session: Session) -> str | None:
        """Each record names the folder of its moment. A subagent may have a worktree of its own."""
        own = (record for record in last_records(session.path, b'"cwd"') if not record.get("isSidechain"))
        latest = next(filter(None, (text(record.get("cwd")) for record in own)), None)
        return folder_after_cd(super().working_folder(session), latest)


def _read_header(path: str) -> Header | None:
    own = sidechain = folder = None
    for entry in filter(None, islice(read_records(path, ENTRY), _OPENING_RECORDS)):
        folder = folder or entry.cwd  # later records follow the agent's `cd`
        if entry.type in ("user", "assistant") and entry.message and entry.message.content is not None:
            if not entry.is_sidechain:
                own, sidechain = entry, None
                break
            sidechain = entry
        elif entry.type in _OWN_TYPES:
            own = entry
    name = os.path.splitext(os.path.basename(path))[0]
    if sidechain:
        return Header(name, parent_id=sidechain.session_id)
    if own is None:
        return None
    # A fork opens with records that carry its parent's id, so a name that Claude Code gave the file wins.
    is_in_a_home = os.path.basename(os.path.dirname(os.path.dirname(path))) == "projects"
    is_an_id = [len(part) for part in name.split("-")] == [8, 4, 4, 4, 12]
    return Header(name if is_in_a_home or is_an_id else own.session_id or name, folder)


def _is_for_worktree(project: str, worktree: Worktree) -> bool | None:
    name = os.path.basename(project)
    slug, wanted = _slug(name), _slugs_of(worktree.root)
    if slug in wanted:
        return True
    # CLAUDE_CODE_PROJECT_DIR_NAME replaces the slug with any name at all, and a long slug is cut short.
    is_slug = name.startswith("-") or name[1:3] == "--"
    is_cut = len(name) > SLUG_LIMIT and any(each.startswith(_slug(name[:SLUG_LIMIT])) for each in wanted)
    return None if not is_slug or is_cut or slug.startswith(wanted) else False


@cache
def _slugs_of(root: str) -> tuple[str, str]:
    """macOS keeps an accent apart from its letter, and Claude Code joins the two."""
    real = os.path.realpath(root)
    return _slug(real), _slug(normalize("NFC", real))


def _slug(folder: str) -> str:
    """Make a slug with no runs of dashes, since their length depends on how a character was encoded."""
    words = "".join(char if char.isascii() and char.isalnum() else " " for char in folder).split()
    return "-".join(words).lower()


SESSIONS = _Sessions(AGENT.name, ("projects/*/{id}.jsonl",), _read_header, read_events, _is_for_worktree)
