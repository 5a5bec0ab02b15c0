"""Finds the session that a command means: by its id, by its file, or as the project's latest."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import TYPE_CHECKING

from changeover.agents.engine.sessions import Wanted, listed_once
from changeover.agents.registry import AGENT_NAMES, Agent, agent_named, all_agents
from changeover.core.errors import UserError, WrongCallError
from changeover.core.tasks import Session, Task
from changeover.project.workspace import Workspace
from changeover.state.layout import absolute
from changeover.state.tasks import load_task, tasks_starting_with
from changeover.system.files import list_folder
from changeover.system.worktrees import project_root

if TYPE_CHECKING:
    from changeover.state.run import Run

# A "helper" is a headless session that a plugin starts, during the user's session or as that ends. A
# headless session that is this far from any other is taken to be the user's own.
_HELPER_SECONDS = 2 * 3600
_MOST_HELPERS = 100
_MOST_MATCHES = 20
# Some agents put no more of an id than this into a file's name.
_ID_CHARS_IN_A_PATH = 8


def choose_session(
    workspace: Workspace,
    *,
    agent: str | None = None,
    session_id: str | None = None,
    transcript: str | None = None,
) -> Session:
    """Return the session that the options name, or else the latest.

    `agent` is the name of an agent, or of a model. `session_id` is as `named_by` takes it.
    """
    if transcript is not None:
        return _session_in_file(workspace, agent, absolute(transcript))
    if session_id is not None:
        found = named_by(workspace, session_id, agent)
        return found if isinstance(found, Session) else _last_session_of(workspace, found[1], agent)
    if session := latest_session(workspace, agent):
        return session
    if _live_runs(workspace) and not agent:
        raise UserError("This project's run has no conversation yet. Name an earlier session with --session.")
    stray = stray_session(workspace, agent)
    raise UserError(
        f"There is no {_whose(agent)} for {workspace.root}. Start one with `changeover run`, "
        "or name one with --session: `changeover status --all` lists those that are stranded."
        + (f" {stray[1]} If it is this project's, add `--session {stray[0].id}`." if stray else "")
    )


def stray_session(workspace: Workspace, agent: str | None = None) -> tuple[Session, str] | None:
    """Find the latest session that may be this project's from before a rename, with a sentence saying why.

    Only the user knows whether it is. Nothing in a session tells a renamed folder from a deleted one.
    """
    for session in _recent(_homes(workspace, agent), None, 0, _MOST_MATCHES):
        owner = agent_named(session.agent)
        folder = owner.transcripts.working_folder(session)
        if folder == workspace.root:
            return session, f"A {owner.title} session began in another folder, and last worked in this one."
        if folder and not os.path.exists(folder):
            return session, f"A {owner.title} session worked in {folder}, which is gone."
    return None


@listed_once()
def latest_session(workspace: Workspace, agent: str | None = None) -> Session | None:
    """Return the session of the agent that is calling us, or else the user's latest in this worktree.

    A run that has begun a new task since then outranks that. Its session may be empty, or not yet known.
    """
    homes = list(_homes(workspace, agent))
    callers = [(owner, home) for owner, home in homes if os.environ.get(owner.session_variable or "")]
    if session := _latest(callers, workspace.root, of_caller=True):
        return session
    session = _latest(homes, workspace.root, of_caller=False)
    if session and _may_be_helper(workspace, session):
        since = changed_at(session) - _HELPER_SECONDS
        nearby = _recent(homes, workspace.root, since, _MOST_HELPERS)
        session = next(without_helpers(workspace, nearby), session)
    for run in reversed(_live_runs(workspace)):
        task = load_task(workspace.layout, run.task_id)
        if not (task and len(task.legs) == 1 and task.legs[0].started_at > changed_at(session)):
            continue
        if run.model and any(owner.name == run.model.agent for owner, _ in homes):
            return run.reported_session() or task.legs[0].session
    return session


def recent_sessions(workspace: Workspace, root: str | None, since: float, count: int) -> list[Session]:
    """List up to `count` sessions of each account in the worktree `root`, or in any. The latest is first."""
    return _recent(_homes(workspace, None), root, since, count)


def without_helpers(workspace: Workspace, sessions: list[Session]) -> Iterator[Session]:
    """Leave out each headless session that ran beside one of the user's, unless it alone was refused."""
    doubtful = {session for session in sessions if _may_be_helper(workspace, session)}
    users = {session: changed_at(session) for session in sessions if session not in doubtful}
    for session in sessions:
        at = changed_at(session)
        beside = [each for each, other_at in users.items() if abs(at - other_at) < _HELPER_SECONDS]
        if session in users or not beside or (is_refused(session) and not any(map(is_refused, beside))):
            yield session


def is_helper(workspace: Workspace, session: Session) -> bool:
    """Whether `without_helpers` leaves this session of the worktree out."""
    if not _may_be_helper(workspace, session):
        return False
    nearby = recent_sessions(workspace, workspace.root, changed_at(session) - _HELPER_SECONDS, _MOST_HELPERS)
    kept = {each.id for each in without_helpers(workspace, nearby)}
    return session.id not in kept and any(each.id == session.id for each in nearby)


def named_by(workspace: Workspace, start: str, agent: str | None = None) -> Session | tuple[str, Task]:
    """Find the session or the task whose id is `start`, or begins with it, in any project.

    A task comes with the state folder of its project. If several fit, this project's only one is taken.
    """
    if not (start := start.strip()):
        raise WrongCallError("The id is empty. Give the start of a session's or a task's id.")
    homes = list(_homes(workspace, agent))
    for owner, home in homes:
        if session := owner.transcripts.session_by_id(home, start):
            return session
    tasks = list(islice(tasks_starting_with(workspace.layout, start), _MOST_MATCHES))
    sessions = list(islice(_sessions_starting_with(homes, start), _MOST_MATCHES))
    matches: list[Session | tuple[str, Task]] = [*sessions, *tasks]
    if not matches:
        raise UserError(f"No {_whose(agent)} has the id `{start}`. Leave out --session to take the latest.")
    if 1 < len(matches) < _MOST_MATCHES:
        matches = [match for match in matches if _is_in_project(workspace, match)] or matches
    if len(matches) > 1:
        ids = [match.id if isinstance(match, Session) else match[1].id for match in matches]
        listed = ", ".join(ids[:4]) + (" and more" if ids[4:] else "")
        raise WrongCallError(f"`{start}` is ambiguous: it begins {listed}. Give more of the id.")
    return matches[0]


def with_sessions_found(workspace: Workspace, tasks: Sequence[Task]) -> list[Task]:
    """Return the tasks with the present path of each session that was archived, compressed or moved."""
    missing = {(s.agent, s.id) for task in tasks for s in task.sessions if not changed_at(s)}
    found: list[Session] = []
    for owner, home in workspace.searched_homes() if missing else ():
        if ids := [session_id for agent, session_id in missing if agent == owner.name]:
            sessions = owner.transcripts.find_sessions(home, None, _named_with_any_of(ids))
            found += [session for session in sessions if session.id in ids]
    return [reduce(Task.with_session, reversed(found), task) for task in tasks]


def changed_at(session: Session | None) -> float:
    """When a session last changed, or 0 if there is none."""
    return (agent_named(session.agent).transcripts.modified_at(session) or 0) if session else 0


def is_refused(session: Session) -> bool:
    return agent_named(session.agent).live.observe(session).reading.refusal is not None


def root_of(session: Session) -> str | None:
    """Return the worktree in which a session works, unless that is unknown or gone."""
    folder = agent_named(session.agent).transcripts.working_folder(session)
    return project_root(folder) if folder and os.path.isdir(folder) else None


def _live_runs(workspace: Workspace) -> list[Run]:
    if not list_folder(workspace.layout.runs_folder):
        return []
    from changeover.state.run import live_runs  # It loads the ledger and the policy's types.

    return live_runs(workspace.layout)


def _may_be_helper(workspace: Workspace, session: Session) -> bool:
    is_in_a_task = os.path.exists(workspace.layout.owner_file(session.agent, session.id))
    return not is_in_a_task and agent_named(session.agent).facts.was_headless(session)


def _recent(homes: Iterable[tuple[Agent, str]], root: str | None, since: float, count: int) -> list[Session]:
    sessions: list[Session] = []
    for owner, home in homes:
        sessions += islice(owner.transcripts.find_sessions(home, root, lambda _, at: at >= since), count)
    return sorted((each for each in sessions if changed_at(each) >= since), key=changed_at, reverse=True)


def _sessions_starting_with(homes: list[tuple[Agent, str]], start: str) -> Iterator[Session]:
    start, seen = start.lower(), set()
    for owner, home in homes:
        # The transcripts that we keep for an agent are not named by their ids.
        is_wanted = _named_with_any_of([start]) if owner.sessions else None
        for session in owner.transcripts.find_sessions(home, None, is_wanted):
            # A session that was carried to another account is in both homes.
            if session.id.lower().startswith(start) and session.id not in seen:
                seen.add(session.id)
                yield session


def _named_with_any_of(ids: Iterable[str]) -> Wanted:
    pattern = re.compile("|".join(re.escape(each[:_ID_CHARS_IN_A_PATH].lower()) for each in ids))
    return lambda path, _: pattern.search(path.lower()) is not None


def _is_in_project(workspace: Workspace, match: Session | tuple[str, Task]) -> bool:
    if isinstance(match, Session):
        return root_of(match) == workspace.root
    return match[0] == workspace.layout.project_folder


def _last_session_of(workspace: Workspace, task: Task, agent: str | None) -> Session:
    wanted = workspace.model_named(agent).agent if agent else None
    for leg in reversed(with_sessions_found(workspace, [task])[0].legs):
        if leg.session and wanted in (None, leg.session.agent):
            return leg.session
    raise UserError(f"The task {task.id} has no {_whose(agent)}. `changeover history` shows its legs.")


def _whose(agent: str | None) -> str:
    return f"{agent} session" if agent else "session"


def _latest(homes: list[tuple[Agent, str]], root: str, *, of_caller: bool) -> Session | None:
    """Return the latest session in the worktree `root`, or with `of_caller`, that of the calling agent.

    Even the caller's must be in this worktree, since an agent can `cd` to another project.
    """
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
    """List the agent homes to search. An agent's name means all of its accounts, and a model's name one."""
    if name in AGENT_NAMES and not workspace.config.models:
        # With no config there is one account, and resolving the model would only find out who pays for it.
        yield agent_named(name), agent_named(name).home()
        return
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
