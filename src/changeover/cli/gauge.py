"""`gauge`: the context of one session."""

from changeover.cli.command import Argument, command, flag
from changeover.cli.options import JSON_OPTION, model_names
from changeover.cli.showing import print_json
from changeover.core.errors import UserError, WrongCallError
from changeover.handoff.sessions import choose_session
from changeover.project.workspace import Workspace
from changeover.views.context import context_report


@command(
    Argument("--from", dest="agent", metavar="AGENT", completer=model_names, help="Whose session to read."),
    Argument("--session", dest="session_id", metavar="ID", help="Read the session whose id begins so."),
    Argument("--transcript", metavar="FILE", help="Read this transcript."),
    Argument("--session-dir", metavar="DIR", help="Read this Grok Build session folder."),
    Argument("--signals", metavar="FILE", help="Read this Grok Build signals.json."),
    flag("--self-test", help="Check the readers and the bands on generated sessions."),
    JSON_OPTION,
    example="changeover gauge --from claude --json",
)
def gauge(
    agent: str | None, session_id: str | None, self_test: bool, as_json: bool, **paths: str | None
) -> None:
    """Show how full a session's context is. By default, this worktree's latest session."""
    given = [path for path in paths.values() if path is not None]
    if len(given) + self_test + (session_id is not None) > 1:
        raise WrongCallError(
            "Give only one of --session, --transcript, --session-dir, --signals and --self-test."
        )
    workspace = Workspace()
    if self_test:
        _self_test(workspace, as_json)
        return
    session = choose_session(
        workspace, agent=agent, session_id=session_id, transcript=given[0] if given else None
    )
    report = context_report(workspace, session)
    if as_json:
        print_json(report)
        return
    from changeover.views.drawing import draw_gauge, open_console, show

    console = open_console()
    show(console, draw_gauge(report, console.width))


def _self_test(workspace: Workspace, as_json: bool) -> None:
    from changeover.views.self_test import run_checks

    checks = list(run_checks(workspace))
    failed = sum(not check.passed for check in checks)
    if as_json:
        print_json({"passed": not failed, "checks": checks})
    else:
        for check in checks:
            verdict = check.expected[1] or "unknown"
            detail = verdict if check.passed else f"expected {check.expected}, found {check.found}"
            print(f"{'ok' if check.passed else 'FAIL':4}  {check.agent}, {check.case}: {detail}")
        print(f"{len(checks) - failed} of {len(checks)} checks passed.")
    if failed:
        raise UserError("The gauge failed its self-test, so do not trust it. Reinstall Changeover.")
