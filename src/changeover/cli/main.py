"""The command table, and the one place where an error becomes a line and an exit status."""

import importlib
import io
import os
import sys

import click

from changeover.agents.registry import AGENT_NAMES
from changeover.core.errors import UserError

# The commands in the groups of `--help`, each with its module and its line there. A command is the function
# of the same name in that module, which is imported only when it is called.
_GROUPS = {
    "Work": {
        "run": ("run", "Run the first usable model, and switch as needed."),
        "switch": ("switch", "Move this project's run to another model."),
        "pickup": ("switch", "Launch a model on this project's latest work."),
    },
    "See how it goes": {
        "status": ("status", "Show who is working, the limits, and what happens next."),
        "history": ("status", "Show what each agent did, and why it stopped."),
        "usage": ("usage", "Show each model's limits, and when they reset."),
        "gauge": ("gauge", "Show how full a session's context is."),
        "watch": ("watch", "Follow a session, and write the handoff in time."),
    },
    "Handoffs and memory": {
        "handoff": ("handoff", "Write what the next agent needs to carry on."),
        "summary": ("handoff", "Refresh and print the task's rolling summary."),
        "note": ("note", "Record what a transcript cannot show, for the next handoff."),
        "recall": ("recall", "Search the memory files and all that was said."),
        "forget": ("recall", "Erase what was said from the index behind `recall`."),
    },
    "Set up": {
        "init": ("install", "Put the hooks and the status line into your agents."),
        "config": ("config", "Show or change the settings."),
        "account": ("account", "Set up another account of an agent."),
        "doctor": ("doctor", "Check everything, and say how to fix what fails."),
        "demo": ("demo", "Watch a real switch and return."),
        "completion": ("completion", "Print the completion script for a shell."),
        "uninstall": ("install", "Take out all that `init` put in."),
    },
    "Called by agents": {
        "answer": ("answer", "In `mode: ask`: go on past the threshold, or hand off."),
        "mcp": ("mcp", "Serve recall, note, status, handoff and switch over MCP."),
        "hook": ("callbacks", "Answer an agent's hook."),
        "statusline": ("callbacks", "Draw an agent's status line."),
        "tend": ("tend", "Move a host's sessions to a fallback, and back."),
    },
}
_MODULES = {name: module for group in _GROUPS.values() for name, (module, _) in group.items()}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*AGENT_NAMES, *_MODULES]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if cmd_name in _MODULES:
            command = getattr(importlib.import_module(f"changeover.cli.{_MODULES[cmd_name]}"), cmd_name)
        elif cmd_name in AGENT_NAMES:
            command = importlib.import_module("changeover.cli.alias").agent_command(cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("In place of an agent, with its own arguments"):
            formatter.write_text(", ".join(AGENT_NAMES))
        width = max(map(len, _MODULES))
        for title, group in _GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), line) for name, (_, line) in group.items()])


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Example: alias claude='changeover claude'",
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
    from changeover.system.messages import say

    say(message)
    sys.exit(status)
