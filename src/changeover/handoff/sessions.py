"""Which session a command means."""

import os
from collections.abc import Iterator

from changeover.agents.registry import Agent, all_agents
from changeover.core.errors import UserError
from changeover.core.tasks import Session
from changeover.project.workspace import Workspace
from changeover.state.layout import absolute


def choose_session(
    workspace: Workspace,
    *,
    agent: str | None = None,
    session_id: str | None = None,
    transcript: str | None = None,
) -> Session:
    """`agent` is the name of an agent, or of a model."""
    if transcript is not None:
        return _session_in_file(workspace, agent, absolute(transcript))
    whose = f"{agent} session" if agent else "session"
    if session_id is not None:
        for owner, home in _homes(workspace, agent):
            if session := owner.transcripts.session_by_id(home, session_id):
                return session
        raise UserError(f"No {whose} has the id `{session_id}`. Leave out --session to take the latest.")
    if session := latest_session(workspace, agent):
        return session
    raise UserError(
        f"There is no {whose} for {workspace.root}. Start one with `changeover run`, "
        "or name a file with --transcript."
    )


def latest_session(workspace: Workspace, agent: str | None = None) -> Session | None:
    """The session of the agent that is calling us, or else this worktree's latest."""
    homes = list(_homes(workspace, agent))
    callers = [(owner, home) for owner, home in homes if os.environ.get(owner.session_variable or "")]
    return _latest(callers, workspace.root, of_caller=True) or _latest(homes, workspace.root, of_caller=False)


def _latest(homes: list[tuple[Agent, str]], root: str, *, of_caller: bool) -> Session | None:
    """The caller's session counts only if it is this worktree's: an agent can `cd` to another project."""
    latest, latest_at, wanted_id = None, float("-inf"), ""

    def is_wanted(path: str, modified_at: float) -> bool:
        return modified_at > latest_at and wanted_id in path

    for owner, home in homes:
        wanted_id = os.environ[owner.session_variable or ""] if of_caller else ""
        found = owner.transcripts.find_sessions(home, root, is_wanted)
        session = next((session for session in found if wanted_id in ("", session.id)), None)
        if session and (modified_at := owner.transcripts.modified_at(session) or 0) > latest_at:
            latest, latest_at = session, modified_at
    return latest


def _homes(workspace: Workspace, name: str | None) -> Iterator[tuple[Agent, str]]:
    """An agent's name stands for all of its accounts, and a model's name for one."""
    model = workspace.model_named(name) if name else None
    for owner, home in workspace.searched_homes(model.agent if model else None):
        if model is None or (
            model.agent == owner.name
            and (str(name).strip().lower() == owner.name or home == workspace.home_of(model))
        ):
            yield owner, home


def _session_in_file(workspace: Workspace, name: str | None, path: str) -> Session:
    if not os.path.exists(path):
        raise UserError(f"{path} does not exist. Check the path, or leave out --transcript.")
    if os.path.isfile(path) and not os.path.getsize(path):
        raise UserError(f"{path} is empty. Name a session file that the agent has written to.")
    wanted = workspace.model_named(name).agent if name else None
    owners = [owner for owner in all_agents() if wanted in (None, owner.name)]
    for owner in owners:
        if session := owner.transcripts.session_at(path):
            return session
    titles = " or ".join(owner.title for owner in owners)
    raise UserError(f"{path} is not a transcript of {titles}. Name a session file that the agent wrote.")
