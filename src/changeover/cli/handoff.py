"""`handoff` and `summary`."""

import time

import click

from changeover.agents.engine.sessions import kept_in_memory
from changeover.core.errors import UserError, WrongCallError
from changeover.core.tasks import Session
from changeover.handoff.build import Handoff, build_handoff
from changeover.handoff.sessions import choose_session, latest_session
from changeover.project.workspace import Workspace
from changeover.state.tasks import new_task, task_of

_ASKED = "the user asked for a handoff"


@click.command(epilog="Example: changeover handoff --from claude --budget 4000 --print")
@click.option("--from", "agent", metavar="AGENT", help="Take the session of this agent or model.")
@click.option("--session", "session_id", metavar="ID", help="Take this session, not the latest.")
@click.option("--transcript", metavar="FILE", help="Take the session in this file.")
@click.option("--reason", metavar="TEXT", default=_ASKED, help="Why the work moves.")
@click.option("--budget", metavar="TOKENS", type=int, help="The most that the prompt may take.")
@click.option("--print", "as_prompt", is_flag=True, help="Print the prompt, and write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print handoff.json, and write nothing.")
@click.option("--path", "as_path", is_flag=True, help="Print the bundle's folder, and write nothing.")
@click.option("--launch", is_flag=True, help="Then start the next model on it.")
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
) -> None:
    """Write what the next agent needs to carry on with this project's task."""
    if as_prompt + as_json + as_path + launch > 1:
        raise WrongCallError("--print, --json, --path and --launch exclude each other. Give one of them.")
    if session_id is not None and transcript is not None:
        raise WrongCallError("--session and --transcript each name a session. Give one of them.")
    workspace = Workspace()
    if as_path:
        click.echo(workspace.layout.project_folder)
        return
    if as_prompt or as_json:
        click.get_current_context().with_resource(kept_in_memory())
    session = choose_session(workspace, agent=agent, session_id=session_id, transcript=transcript)
    built = _build(workspace, session, reason, budget, is_stored=not (as_prompt or as_json))
    if as_prompt:
        click.echo(built.prompt, nl=False)
    elif as_json:
        from changeover.handoff.digest import manifest_text

        click.echo(manifest_text(built), nl=False)
    else:
        _write(workspace, built, launch=launch)


@click.command(epilog="Example: changeover summary")
def summary() -> None:
    """Refresh and print the task's rolling summary."""
    from changeover.handoff.bundle import write_summary

    workspace = Workspace()
    session = latest_session(workspace)
    task = task_of(workspace.layout, session, time.time()) if session else new_task(time.time())
    built = build_handoff(workspace, task, reason=_ASKED)
    if not (session or built.notes):
        raise UserError("There is no session or note to sum up here. Start with `changeover run`.")
    click.echo(write_summary(workspace.layout, built), nl=False)


def _build(
    workspace: Workspace, session: Session, reason: str, budget_tokens: int | None, *, is_stored: bool
) -> Handoff:
    task = task_of(workspace.layout, session, time.time())
    built = build_handoff(workspace, task, reason=reason, budget_tokens=budget_tokens, is_stored=is_stored)
    if not built.requests:
        raise UserError(f"{session.path} holds no conversation yet. Choose another session with --session.")
    return built


def _write(workspace: Workspace, built: Handoff, *, launch: bool) -> None:
    from changeover.handoff.bundle import keep_task, latest_bundle, write_bundle

    keep_task(workspace.layout, built.task)
    folder = write_bundle(workspace.layout, built)
    if launch:
        from changeover.cli.resuming import continue_here
        from changeover.supervisor.start import Work

        work = Work(task=built.task, handoff=latest_bundle(workspace.layout))
        click.get_current_context().exit(continue_here(workspace, lambda: work))
    else:
        click.echo(folder)
        click.echo("Wrote the handoff. `changeover pickup` starts a model on it.", err=True)
