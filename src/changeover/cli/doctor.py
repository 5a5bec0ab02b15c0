"""`doctor`."""

import os
import sys
from collections.abc import Iterator

from changeover.cli.command import command, flag
from changeover.core.errors import UserError
from changeover.install.doctor import Finding, check_everything
from changeover.install.scopes import open_workspace
from changeover.notify.send import send_test
from changeover.project.workspace import Workspace
from changeover.redaction.secrets import redact
from changeover.redaction.terminal_text import one_line, printable
from changeover.system.messages import home_relative, rows_for
from changeover.system.worktrees import project_root
from changeover.views.drawing import open_console

_COLOURS = {"ok": "green", "note": None, "warn": "yellow", "FAIL": "red"}
_INDENT = " " * 6


@command(
    flag("--notify", help="Also send a test message to each notification channel."),
    example="changeover doctor --notify",
)
def doctor(notify: bool) -> None:
    """Check the config, the state, the agents and each installed hook, and say how to fix what fails."""
    console, failures = open_console(), 0
    for finding in _findings(notify):
        failures += finding.level == "FAIL"
        console.out(finding.level.ljust(len(_INDENT)), style=_COLOURS[finding.level], end="")
        console.out(f"\n{_INDENT}".join(_rows(finding)))
    if failures:
        raise UserError(f"{failures} of the checks failed. Each is shown above with its fix.")


def _rows(finding: Finding) -> Iterator[str]:
    fix = finding.fix and f"Fix: {finding.fix}"
    parts = filter(None, (one_line(redact(finding.text), 1000), finding.details, fix))
    for line in (line for part in parts for line in printable(part).rstrip().splitlines()):
        yield from rows_for(
            sys.stdout, home_relative(line) if sys.stdout.isatty() else line, indent=len(_INDENT)
        )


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
