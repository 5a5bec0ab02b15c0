"""The four files of a handoff: the latest in the project's folder, and a copy of each in `handoffs/`."""

import os
import time
from functools import cached_property
from typing import Any

from msgspec import Struct

from changeover.agents.engine.writing import marked
from changeover.agents.registry import agent_named
from changeover.core.errors import UserError
from changeover.core.events import Picture
from changeover.core.tasks import Session, Task
from changeover.handoff import outline
from changeover.handoff.build import Conversation, Handoff, build_handoff
from changeover.handoff.digest import manifest_text, relevant_context, rolling_summary
from changeover.handoff.earlier import open_requests_in, without_exchanges
from changeover.handoff.history import read_history, unanswered_prompts
from changeover.handoff.quoting import quoted
from changeover.handoff.records import write_record
from changeover.handoff.requests import pictures_in, requests_in
from changeover.handoff.turns import Turn
from changeover.project.workspace import Workspace
from changeover.state.layout import CONTEXT_FILE, MANIFEST_FILE, PROMPT_FILE, SUMMARY_FILE, Layout
from changeover.state.notes import notes_for
from changeover.state.tasks import load_task, save_task, task_of
from changeover.system import files
from changeover.system.locks import Lock

KEPT_BUNDLES = 50
PICKUP_ADVICE = (
    "The handoff is written. To carry on in the next agent, leave this one and run: changeover pickup"
)


class Bundle(Struct, kw_only=True, dict=True):
    """A handoff read back from its files. It can be delivered as a fresh `Handoff` can."""

    prompt: str
    reason: str
    task_id: str
    session: Session | None
    """The session that the task was last in."""
    built_at: float
    has_moved_on: bool
    """Whether the task has since gained a note or a session, or a session that still exists has changed."""
    task: Task | None = None

    def prompt_to_send(self, held: str | None) -> str | None:
        """The last prompts that no model has responded to, as typed. Only the transcript has them so."""
        return held or "\n\n".join(unanswered_prompts(self._turns)) or None

    def for_delivery(self, resuming: Session | None) -> str:
        """Return the stored text, which is the same for any reader, less the prompts sent after it."""
        text, count = self.prompt, len(unanswered_prompts(self._turns))
        for request in open_requests_in(text)[::-1][:count]:
            text = outline.FOLLOWS.join(text.rsplit(quoted(request, "user"), 1))
        return text

    def as_conversation(self) -> Conversation:
        exchanges, rest = without_exchanges(self.for_delivery(None))
        return Conversation(marked(exchanges), rest)

    def images(self, resuming: Session | None = None) -> list[Picture]:
        return pictures_in(requests_in(self._turns), resuming)

    @cached_property
    def _turns(self) -> list[Turn]:
        try:
            return read_history(self.task).turns if self.task else []
        except UserError:  # The stored handoff will do without a transcript that can no longer be read.
            return []


def hand_off(
    workspace: Workspace,
    session: Session,
    reason: str,
    *,
    target: str | None = None,
    replace_latest: bool = False,
) -> str:
    """Write the handoff of the task that `session` belongs to, and return its folder."""
    task = task_of(workspace.layout, session, time.time())
    handoff = build_handoff(workspace, task, reason=reason, target=target)
    keep_task(workspace.layout, task)
    return write_bundle(workspace.layout, handoff, replace_latest=replace_latest)


def write_bundle(layout: Layout, handoff: Handoff, *, replace_latest: bool = False) -> str:
    """Store a handoff and return its folder. `replace_latest` removes the task's previous copy."""
    # The manifest goes last, so that it never tells of a prompt that is not there yet.
    contents = {
        PROMPT_FILE: handoff.prompt,
        SUMMARY_FILE: rolling_summary(handoff),
        CONTEXT_FILE: relevant_context(handoff),
        MANIFEST_FILE: manifest_text(handoff),
    }
    record = handoff.record
    with Lock(layout.handoffs_folder):
        if record and handoff.record_file:
            write_record(handoff.record_file, record)
        names = files.list_folder(layout.handoffs_folder)
        spent = [name for name in names if name.endswith(handoff.task.id)][-1:] if replace_latest else []
        spent += [name for name in names if name not in spent][: 1 - KEPT_BUNDLES]
        moment = time.strftime("%Y%m%dT%H%M%S", time.gmtime(handoff.built_at))
        name = f"{moment}.{int(handoff.built_at % 1 * 1e6):06}-{handoff.task.id}"
        for folder in (os.path.join(layout.handoffs_folder, name), layout.project_folder):
            for file, text in contents.items():
                files.write_atomically(os.path.join(folder, file), text)
        for old in set(spent) - {name}:
            _remove_folder(os.path.join(layout.handoffs_folder, old))
    return layout.project_folder


def write_summary(layout: Layout, handoff: Handoff) -> str:
    """Refresh the rolling summary alone, and return it."""
    text = rolling_summary(handoff)
    files.write_atomically(os.path.join(layout.project_folder, SUMMARY_FILE), text)
    return text


def keep_task(layout: Layout, task: Task) -> None:
    """Save a task that is new. One that is saved already may belong to a live supervisor."""
    if load_task(layout, task.id) is None:
        save_task(layout, task)


def latest_bundle(layout: Layout) -> Bundle | None:
    """Read the project's latest handoff, if any. It stays in place, and can be picked up again."""
    prompt = files.read_text(os.path.join(layout.project_folder, PROMPT_FILE))
    if prompt is None:
        return None
    path = os.path.join(layout.project_folder, MANIFEST_FILE)
    return files.load_document(path, lambda manifest: _bundle(layout, prompt, manifest))


def _bundle(layout: Layout, prompt: str, manifest: dict[str, Any]) -> Bundle:
    task_id, built_at = manifest["task"]["id"], manifest["built_at"]
    task = load_task(layout, task_id)
    has_moved_on = task is not None and len(task.sessions) != len(manifest["sessions"])
    has_moved_on |= any(note.at > built_at for note in notes_for(layout, task_id, built_at))
    last = None
    for entry in manifest["sessions"]:
        session = Session(agent=entry["agent"], id=entry["id"], path=entry["path"])
        last = session if session.id == manifest["last_session"] else last
        modified_at = agent_named(session.agent).transcripts.modified_at(session)
        has_moved_on |= modified_at not in (None, entry["modified_at"])
    return Bundle(
        prompt=prompt,
        reason=manifest["model"]["switch_reason"],
        task_id=task_id,
        session=last,
        built_at=built_at,
        has_moved_on=has_moved_on,
        task=task,
    )


def _remove_folder(path: str) -> None:
    import shutil

    shutil.rmtree(path, ignore_errors=True)
