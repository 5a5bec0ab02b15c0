"""The subfolders that a task's work has reached, whose instructions then apply."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence

from changeover.agents.registry import agent_named
from changeover.agents.setup.instructions import folders_above
from changeover.agents.setup.values import Places
from changeover.core.events import Call, Edit, Mention
from changeover.core.tasks import Session
from changeover.system.links import is_below

_FOLDERS_SEARCHED = 500
_PATH_WORD = re.compile(r"""[^\s"'`;|&<>()=]+""")
_COMMAND_CHARS = 2000


def reached_subfolders(sessions: Sequence[Session], places: Places, folder: str) -> list[str]:
    """Each folder below `folder` in which a session read, changed or named a file, parents first."""
    if not (sessions and _may_have_instructions(places, folder)):
        return []
    names = {name for session in sessions for name in _paths_in(session)}
    paths = (os.path.normpath(os.path.join(folder, name)) for name in names)
    inside = (path for path in paths if is_below(path, folder))
    reached = {path if os.path.isdir(path) else os.path.dirname(path) for path in inside}
    return sorted({each for path in reached for each in folders_above(path, folder)[1:]})


def _may_have_instructions(places: Places, folder: str) -> bool:
    """Whether a subfolder may hold instructions. If none does, the transcripts need no second reading."""
    globs = (
        each
        for entry in places.project_instructions
        for each in ([entry] if isinstance(entry, str) else entry)
    )
    names = {each.partition("/")[0] for each in globs}
    if not names:
        return False
    for count, (path, folders, files) in zip(itertools.count(), os.walk(folder)):
        if count > _FOLDERS_SEARCHED or (path != folder and not names.isdisjoint([*folders, *files])):
            return True
        folders[:] = [name for name in folders if name not in (".git", ".venv", "node_modules")]
    return False


def _paths_in(session: Session) -> Iterator[str]:
    transcripts = agent_named(session.agent).transcripts
    for event in transcripts.read_events(session) if transcripts.modified_at(session) else ():
        if isinstance(event, Edit | Mention):
            yield event.path
        elif isinstance(event, Call) and event.kind in ("read", "edit"):
            yield event.subject
        elif isinstance(event, Call) and event.kind == "command":  # Some agents read files in no other way.
            yield from _PATH_WORD.findall(event.subject[:_COMMAND_CHARS])
