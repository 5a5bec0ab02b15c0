"""One call from an agent: who is calling, under which run, and what is known about them."""

import contextlib
import os
from typing import Any

import psutil

from changeover.agents.registry import Agent
from changeover.core.decisions import Moment, Situation
from changeover.core.gauge import ChosenCompaction
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.hooks.snapshot import load_snapshot
from changeover.project.workspace import Workspace
from changeover.state.memo import load_memo, update_memo
from changeover.state.run import Run, enclosing_run
from changeover.state.situation import situation_under_run, situation_without_run
from changeover.system.stored import Json
from changeover.system.worktrees import project_root


class Call:
    def __init__(self, agent: Agent, session: Session, folder: str | None, now: float) -> None:
        self.agent, self.session, self.now = agent, session, now
        self.folder = folder
        self.run: Run | None = None
        # The enclosing run is not the caller's own if the run's agent has started another agent.
        self.enclosing_run = run = enclosing_run()
        self.sources: Json = {"files": [], "variables": [], "excerpts": {}}
        if run and run.model and run.model.agent == agent.name:
            self.run, self.settings, self.model = run, run.settings, run.model
        else:
            snapshot = load_snapshot(agent, project_root(folder or os.getcwd()), now)
            self.settings, self.model, self.sources = snapshot.settings, snapshot.model, snapshot.sources
        self.memo = load_memo(self.settings.layout, agent.name, session.id)

    @property
    def needs_per_launch_hook(self) -> bool:
        """Whether an installed hook must leave this event to the one that a run gave its agent."""
        stands_in = self.run is not None and os.path.exists(self.run.files.installed_hooks_flag)
        return self.enclosing_run is not None and not stands_in

    def remember(self, **changes: Any) -> None:
        changed = {field: value for field, value in changes.items() if getattr(self.memo, field) != value}
        if changed:
            self.memo = update_memo(self.settings.layout, self.agent.name, self.session.id, **changed)

    def record(self, reading: Reading) -> None:
        self.settings.ledger.record(self.model.account, reading, self.now)
        if reading.refusal:  # Note who paid, so that the refusal cannot bind a later login in this folder.
            self.settings.ledger.note_payer(self.agent.name, self.session.id, self.model.account)

    def situation(self, moment: Moment) -> Situation:
        if self.run:
            return situation_under_run(self.run, moment, self.now, model_id=self.memo.model_id)
        return situation_without_run(
            self.settings, moment, self.now, current=self.model, model_id=self.memo.model_id
        )

    def command_line(self) -> tuple[list[str], str]:
        """The calling agent's arguments, and the folder in which they hold."""
        with contextlib.suppress(psutil.Error):
            for process in psutil.Process().parents():
                argv = process.cmdline()
                # A CLI that is a script comes after its interpreter.
                names = [os.path.splitext(os.path.basename(word))[0] for word in argv[:2]]
                if self.agent.executables[0] in names:
                    return argv[names.index(self.agent.executables[0]) + 1 :], process.cwd()
        return [], self.folder or os.getcwd()

    def chosen_compaction(self) -> ChosenCompaction:
        """Read the user's settings once for each start of the agent, whose variables a hook inherits."""
        chosen, read = self.memo.chosen_compaction, self.agent.live.chosen_compaction
        if chosen is None:
            chosen = ChosenCompaction()
            if read:
                args, folder = self.command_line()
                chosen = read(self.agent.home(os.environ), args, os.environ, folder)
            with contextlib.suppress(OSError):
                self.remember(chosen_compaction=chosen)
        return chosen

    def workspace(self) -> Workspace:
        return Workspace(self.settings.layout.root)
