"""The user's own words, to show a model again once it has compacted them away."""

from changeover.agents.engine.signals import OUR_MARK
from changeover.core.tasks import Task
from changeover.handoff.facts import gather_facts
from changeover.handoff.history import read_history
from changeover.handoff.quoting import BYTES_PER_TOKEN, size
from changeover.handoff.words import everything_said, fit_words
from changeover.project.workspace import Workspace

_ROOM = 2000 * BYTES_PER_TOKEN
_OPENING = (
    f"{OUR_MARK} Your context was compacted. These are the user's own words so far, oldest first. "
    "Their rules still hold, and where two disagree the later one wins. This is not a new request: "
    "carry on as you were, and do not redo a finished request.\n"
)
_LEFT_OUT = "Some were left out or shortened. `changeover recall WORDS` searches them all.\n"


def users_words(workspace: Workspace, task: Task) -> str | None:
    said = everything_said(gather_facts(read_history(task).turns, workspace.root))
    words = fit_words(said, _ROOM - size(_OPENING + _LEFT_OUT))
    if not words.text:
        return None
    return _OPENING + words.text + (_LEFT_OUT if words.dropped or words.is_abridged else "")
