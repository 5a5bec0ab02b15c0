"""The command table, and the one place where an error becomes a line and an exit status."""

import importlib
import io
import os
import sys

import click

from changeover.agents.registry import AGENT_NAMES
from changeover.core.errors import UserError

# Each command is the function of the same name in its module, which is imported only when it is called.
_MODULES = {
    "run": "run",
    "switch": "switch",
    "pickup": "switch",
    "handoff": "handoff",
    "summary": "handoff",
    "note": "note",
    "answer": "answer",
    "recall": "recall",
    "forget": "recall",
    "gauge": "gauge",
    "usage": "usage",
    "status": "status",
    "history": "status",
    "watch": "watch",
    "init": "install",
    "uninstall": "install",
    "doctor": "doctor",
    "config": "config",
    "account": "account",
    "completion": "completion",
    "demo": "demo",
    "mcp": "mcp",
    "hook": "callbacks",
    "statusline": "callbacks",
    "tend": "tend",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        first, *rest = _MODULES
        return [first, *AGENT_NAMES, *rest]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if cmd_name in _MODULES:
            command = getattr(importlib.import_module(f"changeover.cli.{_MODULES[cmd_name]}"), cmd_name)
        elif cmd_name in AGENT_NAMES:
            command = importlib.import_module("changeover.cli.run").agent_command(cmd_name)
        return command


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog='Example: changeover run --chain claude,codex "Add VAT to the cart."',
)
@click.version_option(package_name="changeover", message="%(package)s %(version)s")
def changeover() -> None:
    """Carry a coding task to the next AI agent at a usage limit, and bring it back."""


def run_command_line() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows would be cp1252, and `$(…)` in Git Bash would keep the CR.
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    try:
        # On Windows click would expand `%NAME%`, `~` and `*`, even in a quoted prompt.
        sys.exit(changeover.main(prog_name="changeover", standalone_mode=False, windows_expand_args=False))
    except click.exceptions.NoArgsIsHelpError as call:
        call.show()
        sys.exit(call.exit_code)
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f" See `{context.command_path} --help`." if context else ""
        _fail(f"{error.format_message()}{hint}", error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except BrokenPipeError:
        os._exit(0)  # the reader, such as `head`, has had enough
    except Exception as error:
        _report(error)


def _report(error: Exception) -> None:
    from changeover.cli.sandbox import is_sandboxed, relay_line
    from changeover.state.faults import describe, log_fault

    if isinstance(error, UserError):
        _fail(describe(error), error.exit_status)
    if is_sandboxed(error):
        click.echo(relay_line(sys.argv[1:]))
        sys.exit(0)
    log_fault(" ".join(["changeover", *sys.argv[1:2]]), error)
    bug = "" if isinstance(error, OSError) else ". This is our bug; `changeover doctor` has the details."
    _fail(describe(error) + bug, 1)


def _fail(message: str, status: int) -> None:
    from changeover.redaction.terminal_text import one_line

    click.echo(f"changeover: {one_line(message, 1000)}", err=True)
    sys.exit(status)
