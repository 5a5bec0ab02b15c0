"""What was asked and done in each leg of a task. All text is redacted, and no denied file is named."""

import os
import time
from collections.abc import Iterator, Sequence

from msgspec import Struct

from changeover.agents.engine.folders import working_folder
from changeover.agents.registry import agent_named
from changeover.core.errors import UserError
from changeover.core.tasks import Leg, Session, Task, TokenCount
from changeover.handoff.changed_files import changed_during
from changeover.handoff.quoting import excerpt, line
from changeover.handoff.recap import prompts_in, readable_turns
from changeover.handoff.sessions import changed_at
from changeover.handoff.turns import Turn
from changeover.memory.denied_files import DeniedFiles
from changeover.project.workspace import Workspace
from changeover.state.changes import changes_in
from changeover.system.worktrees import project_root

_REQUEST_BYTES = 1000
_LAST_WORDS_BYTES = 2000
# A run learns of a new session, and of an agent's end, a moment after the fact.
_CLOCK_SLACK_SECONDS = 2


class LegWork(Struct, frozen=True):
    seconds: float | None
    request: str | None
    """The one that the leg began with, which an earlier leg may have left open."""
    later_requests: Sequence[str]
    tokens: TokenCount | None
    files: Sequence[str] | None
    unlisted_files: int
    last_words: str | None


def work_in_legs(workspace: Workspace, task: Task, *, is_live: bool) -> Iterator[LegWork]:
    """Yield the work of each leg, in order. `task` must have the present paths of its sessions."""
    turns: list[list[Turn]] = [[] for _ in task.legs]
    for turn in readable_turns(task, workspace.root):
        if (index := _leg_at(task, turn.session, turn.at)) is not None:
            turns[index].append(turn)
    tokens, files, request = _tokens_by_leg(task), _FileLister(workspace, task), None
    for index, (leg, own) in enumerate(zip(task.legs, turns, strict=True)):
        is_working = is_live and leg is task.legs[-1] and leg.ended_at is None
        start, end = _span(leg, own, is_working=is_working)
        prompts = prompts_in(own) or ([leg.request] if leg.request else [])
        is_only_reopened = index > 0 and task.legs[index - 1].cause == "exit" and not own
        if request and not is_only_reopened and not (prompts and (leg.request or own[0].prompt)):
            prompts.insert(0, request)
        request = prompts[-1] if prompts else request
        reply = next((turn.reply for turn in reversed(own) if turn.reply), None)
        paths, unlisted = files.changed_in(leg, own, end)
        yield LegWork(
            seconds=None if end is None else max(0, end - start),
            request=line(prompts[0], _REQUEST_BYTES) if prompts else None,
            later_requests=[line(prompt, _REQUEST_BYTES) for prompt in prompts[1:]],
            tokens=tokens.get(index),
            files=paths,
            unlisted_files=unlisted,
            last_words=excerpt(reply.text, _LAST_WORDS_BYTES) if reply else None,
        )


class _FileLister:
    def __init__(self, workspace: Workspace, task: Task) -> None:
        self._workspace, self._task = workspace, task
        self._folder = working_folder(task) or workspace.root
        self._denied: DeniedFiles | None = None

    def changed_in(self, leg: Leg, turns: Sequence[Turn], end: float | None) -> tuple[list[str], int]:
        """Return the files that the run saw change or the agent edited, and how many more there were."""
        root = project_root(self._folder)
        recorded = changes_in(self._workspace.layout, self._task.id, leg)
        paths = [path for turn in turns for path in turn.edits or ()]
        if recorded:
            paths += recorded.paths
        elif leg.folder and end and (leg.ended_at is None or leg.cause == "failure"):
            paths += changed_during(root, leg.started_at, end + _CLOCK_SLACK_SECONDS)
        whole = {os.path.normpath(os.path.join(root, path)) for path in paths}
        if whole and self._denied is None:
            self._denied = DeniedFiles(self._workspace, self._task, self._folder)
        shown = [path for path in whole if not (self._denied and self._denied.hides(path))]
        names = sorted(line(path.removeprefix(os.path.join(root, "")), _REQUEST_BYTES) for path in shown)
        return names, len(whole) - len(shown) + (recorded.unlisted if recorded else 0)


def _leg_at(task: Task, session: Session | None, at: float | None) -> int | None:
    """Find the leg in which something happened in `session`, or with None, in no session."""
    own = [
        index
        for index, leg in enumerate(task.legs)
        if session is None or (leg.session and leg.session.id == session.id)
    ]
    if at and (begun := [index for index in own if task.legs[index].started_at <= _latest_meaning(at)]):
        return begun[-1]
    if not own:
        return None
    # What a session held before a run resumed it is no work of that run's.
    first = task.legs[own[0]]
    return None if at and first.folder and at < first.started_at - _CLOCK_SLACK_SECONDS else own[0]


def _latest_meaning(at: float) -> float:
    """Return the latest time that a timestamp may stand for, since some agents write whole seconds."""
    return at + 1 if at == int(at) else at


def _span(leg: Leg, turns: Sequence[Turn], *, is_working: bool) -> tuple[float, float | None]:
    """Return when the leg's work began and ended. One that no run watched is dated by its session."""
    last_change = changed_at(leg.session) or None
    start = min([leg.started_at, *(turn.at for turn in turns if turn.at)])
    if is_working:
        return start, time.time()
    if last_change and last_change < leg.started_at:
        return start, last_change
    return start, leg.ended_at or last_change


def _tokens_by_leg(task: Task) -> dict[int, TokenCount]:
    sums: dict[int, TokenCount] = {}
    for session in filter(changed_at, task.sessions):
        try:
            counts = list(agent_named(session.agent).facts.token_counts(session))
        except UserError:
            continue
        for at, count in counts:
            if (index := _leg_at(task, session, at)) is not None and (count.input or count.output):
                sums[index] = sums.get(index, TokenCount(0, 0, 0)) + count
    return sums
