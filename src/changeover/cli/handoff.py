"""`handoff` and `summary`."""

import sys
import time
from contextlib import nullcontext

from changeover.agents.engine.sessions import kept_in_memory
from changeover.cli.command import Argument, command, flag
from changeover.core.errors import UserError, WrongCallError
from changeover.core.tasks import Session
from changeover.handoff.build import Handoff, build_handoff
from changeover.handoff.sessions import choose_session, latest_session
from changeover.project.workspace import Workspace
from changeover.state.tasks import new_task, task_of

_ASKED = "the user asked for a handoff"


@command(
    Argument("--from", dest="agent", metavar="AGENT", help="Take the session of this agent or model."),
    Argument("--session", dest="session_id", metavar="ID", help="Take this session, not the latest."),
    Argument("--transcript", metavar="FILE", help="Take the session in this file."),
    Argument("--reason", metavar="TEXT", default=_ASKED, help="Why the work moves."),
    Argument("--budget", metavar="TOKENS", type=int, help="The most that the prompt may take."),
    flag("--print", dest="as_prompt", help="Print the prompt, and write nothing."),
    flag("--json", dest="as_json", help="Print handoff.json, and write nothing."),
    flag("--path", dest="as_path", help="Print the bundle's folder, and write nothing."),
    flag("--launch", help="Then start the next model on it."),
    example="changeover handoff --from claude --budget 4000 --print",
)
def handoff(
    agent: str | None,
    session_id: str | None,
    transcript: str | None,
    reason: str,
    budget: int | None,
    as_prompt: bool,
    as_json: bool,
    as_path: bool,
    launch: bool,
) -> int:
    """Write what the next agent needs to carry on with this project's task."""
    if as_prompt + as_json + as_path + launch > 1:
        raise WrongCallError("--print, --json, --path and --launch exclude each other. Give one of them.")
    if session_id is not None and transcript is not None:
        raise WrongCallError("--session and --transcript each name a session. Give one of them.")
    workspace = Workspace()
    if as_path:
        print(workspace.layout.project_folder)
        return 0
    is_stored = not (as_prompt or as_json)
    with nullcontext() if is_stored else kept_in_memory():
        session = choose_session(workspace, agent=agent, session_id=session_id, transcript=transcript)
        built = _build(workspace, session, reason, budget, is_stored=is_stored)
        if is_stored:
            return _write(workspace, built, launch=launch)
        print(built.prompt if as_prompt else _as_json(built), end="")
    return 0


@command(example="changeover summary")
def summary() -> None:
    """Refresh and print the task's rolling summary."""
    from changeover.handoff.bundle import write_summary

    workspace = Workspace()
    session = latest_session(workspace)
    task = task_of(workspace.layout, session, time.time()) if session else new_task(time.time())
    built = build_handoff(workspace, task, reason=_ASKED)
    if not (session or built.notes):
        raise UserError("There is no session or note to sum up here. Start with `changeover run`.")
    print(write_summary(workspace.layout, built), end="")


def _build(
    workspace: Workspace, session: Session, reason: str, budget_tokens: int | None, *, is_stored: bool
) -> Handoff:
    task = task_of(workspace.layout, session, time.time())
    built = build_handoff(workspace, task, reason=reason, budget_tokens=budget_tokens, is_stored=is_stored)
    if not built.requests:
        raise UserError(f"{session.path} holds no conversation yet. Choose another session with --session.")
    return built


def _as_json(built: Handoff) -> str:
    from changeover.handoff.digest import manifest_text

    return manifest_text(built)


def _write(workspace: Workspace, built: Handoff, *, launch: bool) -> int:
    from changeover.handoff.bundle import keep_task, latest_bundle, write_bundle

    keep_task(workspace.layout, built.task)
    folder = write_bundle(workspace.layout, built)
    if launch:
        from changeover.cli.resuming import continue_here
        from changeover.supervisor.start import Work

        work = Work(task=built.task, handoff=latest_bundle(workspace.layout))
        return continue_here(workspace, lambda: work)
    print(folder)
    print("Wrote the handoff. `changeover pickup` starts a model on it.", file=sys.stderr)
    return 0
