"""Records which files change in each leg of a run. It works in the background, so a switch never waits."""

import os
import threading
import time

from changeover.agents.engine.folders import working_folder
from changeover.core.tasks import Task
from changeover.handoff.changed_files import Snapshot, changed_between, changed_during, take_snapshot
from changeover.redaction.secrets import redact
from changeover.state.changes import LegChanges, add_changes
from changeover.state.faults import log_fault
from changeover.state.layout import Layout
from changeover.system.worktrees import project_root

_MOST_PATHS = 200
# A leg is closed just before its agent is stopped, and the agent can still write meanwhile.
_STOPPING_SECONDS = 5
_PATIENCE_SECONDS = 3


class ChangeRecorder:
    """Takes a snapshot as each leg begins, which is also the end of the leg before it."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._task: Task | None = None
        """The task as last saved. Its last leg is the one being followed."""
        self._snapshot: Snapshot | None = None
        self._worker: threading.Thread | None = None

    def note(self, task: Task) -> None:
        """Take in a task that the run has just saved."""
        leg, earlier = task.legs[-1], self._task
        if earlier and (earlier.id, earlier.legs[-1].started_at) == (task.id, leg.started_at):
            self._task = task
        elif leg.ended_at is None:
            self._task = task
            self._start(earlier, leg.folder or self._layout.root)

    def finish(self) -> None:
        if self._task:
            self._start(self._task, None).join(_PATIENCE_SECONDS)

    def _start(self, ended: Task | None, next_folder: str | None) -> threading.Thread:
        arguments = (self._worker, ended, next_folder, time.time())
        self._worker = threading.Thread(target=self._record, args=arguments, daemon=True)
        self._worker.start()
        return self._worker

    def _record(
        self, previous: threading.Thread | None, ended: Task | None, next_folder: str | None, moment: float
    ) -> None:
        if previous:
            previous.join()
        before, self._snapshot = self._snapshot, None
        try:
            if next_folder:
                self._snapshot = take_snapshot(project_root(next_folder), moment)
            if ended:
                self._save(ended, before, moment)
        except OSError:  # `history` then makes do with the files' dates.
            return
        except Exception as error:
            log_fault("recording changed files", error)

    def _save(self, task: Task, before: Snapshot | None, moment: float) -> None:
        leg, root = task.legs[-1], project_root(working_folder(task) or self._layout.root)
        until = min(moment, (leg.ended_at or moment) + _STOPPING_SECONDS)
        after = self._snapshot if self._snapshot and self._snapshot.root == root else None
        if before and before.root == root and (after := after or take_snapshot(root, moment)):
            paths = changed_between(before, after, until)
        else:  # The session has moved to another worktree, or the folder is too large.
            paths = changed_during(root, leg.started_at, until)
        listed = [redact(os.path.join(root, path)) for path in paths[:_MOST_PATHS]]
        add_changes(self._layout, task.id, LegChanges(leg.started_at, listed, len(paths) - len(listed)))
