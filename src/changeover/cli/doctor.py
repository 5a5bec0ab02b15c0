"""`doctor`."""

import os
import textwrap
from collections.abc import Iterator

import click

from changeover.core.errors import UserError
from changeover.install.doctor import Finding, check_everything
from changeover.install.scopes import open_workspace
from changeover.notify.send import send_test
from changeover.project.workspace import Workspace
from changeover.redaction.secrets import redact
from changeover.redaction.terminal_text import one_line, printable
from changeover.system.worktrees import project_root

_COLOURS = {"ok": "green", "note": None, "warn": "yellow", "FAIL": "red"}
_INDENT = " " * 6


@click.command(epilog="Example: changeover doctor --notify")
@click.option("--notify", is_flag=True, help="Also send a test message to each notification channel.")
def doctor(notify: bool) -> None:
    """Check the config, the state, the agents and each installed hook, and say how to fix what fails."""
    failures = 0
    for finding in _findings(notify):
        failures += finding.level == "FAIL"
        label = click.style(finding.level.ljust(len(_INDENT)), fg=_COLOURS[finding.level])
        click.echo(label + one_line(redact(finding.text), 1000))
        if finding.details:
            click.echo(textwrap.indent(printable(finding.details).rstrip(), _INDENT))
        if finding.fix:
            click.echo(f"{_INDENT}Fix: {printable(finding.fix)}")
    if failures:
        raise UserError(f"{failures} of the checks failed. Each is shown above with its fix.")


def _findings(notify: bool) -> Iterator[Finding]:
    workspace, problem = open_workspace()
    if problem:
        yield Finding("FAIL", f"Config: {problem}")
    yield from check_everything(workspace, project_root(os.getcwd()))
    if notify and workspace:
        yield from _test_notifications(workspace)


def _test_notifications(workspace: Workspace) -> Iterator[Finding]:
    results = send_test(workspace)
    for channel, error in results:
        if error:
            yield Finding("FAIL", f"{channel}: {error}")
        else:
            yield Finding("ok", f"{channel}: sent a test message")
    if not results:
        yield Finding("warn", "No notification channel is set.", "See `changeover config --help`.")
