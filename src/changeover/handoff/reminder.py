"""The user's own words, to show a model again once it has compacted them away."""

import contextlib

from changeover.agents.engine.hook_events import OUR_MARK
from changeover.core.tasks import Task
from changeover.handoff.budget import share_out
from changeover.handoff.history import read_history
from changeover.handoff.quoting import BYTES_PER_TOKEN, size
from changeover.handoff.records import RECORD_BYTES, record_file, write_record
from changeover.handoff.requests import requests_in
from changeover.handoff.words import Message, messages_in, words_claim
from changeover.project.workspace import Workspace
from changeover.redaction.known_secrets import env_files, learn_secrets

_ROOM = 2000 * BYTES_PER_TOKEN
_OPENING = (
    f"{OUR_MARK} Your context was compacted. These are the user's own words so far, oldest first. "
    "Their rules still hold, and where two disagree the later one wins. This is not a new request: "
    "carry on as you were, and do not redo a finished request.\n"
)


def users_words(workspace: Workspace, task: Task) -> str | None:
    """Return the reminder, if the user has said anything. What does not fit is written to a record."""
    history = read_history(task)
    messages = messages_in(requests_in(history.turns))
    learn_secrets(history.unshown)
    learn_secrets([*env_files(workspace.root), *(message.text for message in reversed(messages))])
    path = record_file(workspace.layout, f"{task.id}-words")
    left_out = f"Some were left out or shortened. All are in `{path}`.\n"
    words, is_whole = _fitted(messages, _ROOM - size(_OPENING + left_out))
    if is_whole:
        return _OPENING + words if words else None
    with contextlib.suppress(OSError):  # The reminder is sent even if the file cannot be written.
        write_record(path, _fitted(messages, RECORD_BYTES)[0])
    return _OPENING + words + left_out


def _fitted(messages: list[Message], room: int) -> tuple[str, bool]:
    claim = words_claim(messages, room)
    page = share_out(claim, [], room)
    return "".join(page[place].quote() for place in sorted(page)), claim.is_met
