"""Puts the work into the carrier that the policy chose: a session that is copied, written or just resumed."""

import os

from msgspec.structs import replace

from changeover.agents.engine.copying import Addition, copy_files, path_in
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import LAUNCH_LINE
from changeover.agents.registry import agent_named
from changeover.core import policy
from changeover.core.decisions import Carrier
from changeover.core.models import Model
from changeover.core.tasks import Session
from changeover.fastpath.files import comparable
from changeover.project.workspace import Workspace
from changeover.state.layout import RunLayout
from changeover.state.run import Run
from changeover.supervisor.machine import Handoff, LaunchPlan
from changeover.system import files
from changeover.system.links import is_below


class Carriers:
    """Readies the target's folder for one launch at a time, and can take back what it put there."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._additions: list[Addition] = []

    def keep(self) -> None:
        """Leave the last launch's files where they are, for good."""
        self._additions = []

    def take_back(self) -> None:
        while self._additions:
            self._additions.pop().undo()

    def with_conversation(
        self, plan: LaunchPlan, carrier: Carrier, owner: Model, target: Model, seat: Seat
    ) -> LaunchPlan | None:
        """Make `owner`'s session one that `target` can resume. Returns None if that cannot be done."""
        assert carrier.session
        agent, session = agent_named(target.agent), carrier.session
        seen, writer = agent.live.observe(session), agent.writer
        if not policy.fits(seen.gauge, writer.capacity_tokens(seat, target.model_id) if writer else None):
            return None
        model_id = None
        if owner.model_id and not target.model_id:  # A resumed session would keep the owner's model.
            model_id = writer.usual_model(seat, session, owner.model_id) if writer else None
            if model_id is None:
                return None
        if not (resume := self._in_home_of(target, session, owner)):
            return None
        if owner.account != target.account:
            self._workspace.ledger.disown(target.account, seen.reading)
        return replace(plan, resume=resume, resume_kind="borrowed", model_id=model_id)

    def with_written_session(
        self, run: Run, plan: LaunchPlan, handoff: Handoff, target: Model, seat: Seat
    ) -> LaunchPlan | None:
        """Returns None if the agent takes no such session, or there would be nothing to gain from one."""
        if not (writer := agent_named(target.agent).writer):
            return None
        conversation = handoff.as_conversation()
        if not (conversation.exchanges or (writer.hides_handoff and not run.headless)):
            return None
        session = writer.write_session(seat, conversation.exchanges)
        self._additions.append(Addition(session.path))
        files.save_document(run.files.written_session_file, session)
        return replace(plan, resume=session, handoff=conversation.rest, resume_kind="written")

    def _in_home_of(self, target: Model, session: Session, owner: Model) -> Session | None:
        """The session as `target`'s account has it, after any copying. The owner's files are only read."""
        agent, home = agent_named(target.agent), self._workspace.home_of(target)
        source_home = self._workspace.home_of(owner)
        if _real(home) == _real(source_home):
            return session
        if not (agent.writer and is_below(session.path, source_home)):
            return None
        copy = replace(session, path=path_in(home, session.path, source_home))
        # The agent may have archived or compressed an earlier copy, and would then find two.
        if agent.transcripts.session_by_id(home, session.id) not in (None, copy):
            return None
        paths = (p for p in agent.writer.files_of(session, source_home) if is_below(p, source_home))
        if (additions := copy_files(paths, source_home, home)) is None:
            return None
        self._additions += additions
        return copy


def remove_unused_session(run_files: RunLayout) -> Session | None:
    """Delete the session that the run last wrote, if no prompt ever reached it. Returns what was deleted."""
    session = files.load_value(run_files.written_session_file, Session)
    files.remove(run_files.written_session_file)
    if session is None or not os.path.isfile(session.path):
        return None
    if agent_named(session.agent).live.observe(session).reading.outcome_times:
        return None
    if LAUNCH_LINE.encode() in (files.read_bytes(session.path) or b""):
        return None
    files.remove(session.path)
    return session


def _real(path: str) -> str:
    return comparable(os.path.realpath(path))
